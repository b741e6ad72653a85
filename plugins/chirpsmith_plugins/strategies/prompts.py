"""The parts of prompts that the strategies share."""

from chirpsmith.discovery.records import PROGRAM, Step

MACROS = """\
{% macro code(p) %}
```python
{{ p.source }}```
{% endmacro %}
{% macro fitness(p) %}{{ "%.5g" | format(p.fitness) if p.score else "none" }}{% endmacro %}
{% macro about(p) %}{{ p.notes.get("description") or p.notes.get("idea") or "none" }}{% endmacro %}
{% macro whole(p) %}
What it does: {{ about(p) }}
Fitness (higher is better): {{ fitness(p) }}
{%- if p.score and p.score.error %}, with a standard error of {{ "%.2g" | format(p.score.error) }}
{%- endif +%}
{% if p.score and p.score.feedback %}
Diagnostics: {{ p.score.feedback }}
{% endif %}
{{ code(p) }}
{% endmacro %}
{% set pair = parents[:2] | sort(attribute="fitness") %}
"""

KNOWLEDGE = """
{% if knowledge and task.knowledge %}
Advice from the field:
{{ task.knowledge }}
{% endif %}
"""

PAIR = """\
The weaker program:
{{ code(pair[0]) }}
The stronger program:
{{ code(pair[1]) }}
"""

DESCRIBE = Step(
    "generator",
    """A program was written with this idea in mind: {{ notes.idea }}
```python
{{ source }}```
In at most two sentences, say what the code really does, even where that departs from the idea.""",
    "description",
)


def generate(text: str) -> Step:
    """The step that writes the program. Its request's context says whether to show `knowledge`."""
    return Step("generator", MACROS + text + KNOWLEDGE, PROGRAM)
