"""What Evo-MCTS asks of the reflector and the generator, as steps for the `llm` proposer."""

from chirpsmith.discovery.records import Step
from chirpsmith_plugins.strategies.prompts import KNOWLEDGE, MACROS, PAIR, generate

_MACROS = """\
{% macro lesson(p) %}{{ p.notes.get("reflection") or p.notes.get("idea") or "none" }}{% endmacro %}
{% macro lessons(programs) %}
{% for p in programs | sort(attribute="fitness", reverse=true) %}
- Fitness {{ fitness(p) }}: {{ lesson(p) }}
{% endfor %}
{% endmacro %}
{% macro focus() %}
The new program will stand at depth {{ depth }} of the search tree, so attend mostly to
{%- if depth <= 2 %} structure and control flow.
{% elif depth <= 4 %} implementation and parameter values.
{% else %} the mathematics of the method.
{% endif %}
{% endmacro %}
"""


def _reflect(text: str) -> Step:
    template = f"{MACROS}{_MACROS}{text}\nAnswer in under 200 words, in prose."
    return Step("reflector", template, "reflection")


def _generate(text: str) -> Step:
    return generate(_MACROS + text)


SUMMARISE_SEED = (
    Step(
        "reflector",
        MACROS + KNOWLEDGE + "{{ code(parents[0]) }}In one sentence, sum up what this code does.",
        "reflection",
    ),
)

ANGLES = (
    "derive the method from first principles",
    "remove the commonest way in which the starting program fails",
    "use information that the starting program ignores",
    "make the smallest change that could bring a large gain",
    "model the hard cases explicitly, apart from the easy ones",
    "combine several weak pieces of evidence",
    "make it robust, so that no single odd input can mislead it",
    "borrow a method from another field",
)
"""Variants that are written at once cannot see each other, so each is sent another way."""

VARIANT = (
    _generate("""\
The search starts from this program.
{{ whole(parents[0]) }}
{% if parents[1:] %}
These variants of it exist already:
{% for p in parents[1:] %}
- {{ about(p) }}
{% endfor %}
{% endif %}
Write variant {{ variant }}: a program that should score higher, and that differs in structure, \
not only in its constants, from all of these. Your angle: {{ angle }}.
"""),
    _reflect("""\
The starting program:
{{ code(parents[0]) }}
A variant of it:
```python
{{ source }}```
How does the variant's design differ, and what should that gain or lose?"""),
)

PARENT_CROSSOVER = (
    _reflect(
        PAIR
        + """{% set gap, error = pair[1].score.lead_over(pair[0].score) %}
{% if gap < 2 * error %}
The gap between them is within the noise of the measurement, so most of what they differ in does \
not matter. Say what could be dropped, and what neither has tried.
{% else %}
Why does the stronger one win?
{% endif %}
{{ focus() }}
Give 3 to 5 rules that would carry over to other programs, and \
quote its parameter values where they matter."""
    ),
    _generate(
        PAIR
        + """{% if pair[1].score.feedback %}
Diagnostics of the stronger one: {{ pair[1].score.feedback }}

{% endif %}
Rules drawn from comparing them:
{{ notes.get("reflection", "none") }}

{{ focus() }}
Write a hybrid that beats both. Keep two strengths of the weaker and three of the stronger, add at \
least three elements that neither has, and rework what you keep instead of pasting whole blocks. \
Make room by dropping parts, so that it is no longer than they are.
"""
    ),
)

SIBLING_CROSSOVER = (
    _reflect("""\
The thinking behind the current program (fitness {{ fitness(parents[0]) }}; higher is better):
{{ lesson(parents[0]) }}

The thinking behind its relatives, best first:
{{ lessons(parents[1:]) }}
{{ focus() }}
Give 3 to 5 directives for the current program, each one a concrete change to its code."""),
    _generate("""\
The current program:
{{ whole(parents[0]) }}
Directives drawn from its relatives:
{{ notes.get("reflection", "none") }}

{{ focus() }}
Revise the program as they say.
"""),
)

_FIX_FROM_PATH = _generate("""\
The current program:
{{ whole(parents[0]) }}
A review of the line of programs that led to it:
{{ notes.get("reflection", "none") }}

Make the targeted fixes that this review calls for, and leave the rest as it is.
""")

PATH_REFLECTIONS = (
    _reflect("""\
The thinking behind each program along one line of the search, weakest first:
{% for p, level in path %}
- Depth {{ level }}: {{ lesson(p) }}
{% endfor %}

{{ focus() }}
Name 2 or 3 techniques that keep returning, the directions that this line has neglected, and the \
design principles that follow. Stay above the level of code."""),
    _FIX_FROM_PATH,
)

PATH_PROGRAMS = (
    _reflect("""\
The programs along one line of the search, weakest first:
{% for p, level in path %}

At depth {{ level }}:
{{ whole(p) }}
{% endfor %}
{{ focus() }}
Name 2 to 4 areas to improve. For each, give the reason, and a way to check that it helped."""),
    _FIX_FROM_PATH,
)

ELITE_TRANSFER = (
    _generate("""\
The best program so far:
{{ whole(parents[0]) }}
The thinking behind it: {{ lesson(parents[0]) }}

Another program:
{{ whole(parents[1]) }}
Write a program that takes over the strengths of the best, and beats the other.
"""),
)

ELITE_VARIANT = (
    _reflect("""\
The thinking behind several programs, best first (higher fitness is better):
{{ lessons(parents[1:]) }}
The search's long-term memory, from its best program (fitness {{ fitness(parents[0]) }}). Give it \
the most weight:
{{ lesson(parents[0]) }}

Give 3 to 5 directives for improving on the best program."""),
    _generate("""\
The best program so far:
{{ whole(parents[0]) }}
Directives:
{{ notes.get("reflection", "none") }}

Write a variant with a different structure, which removes 2 or 3 of this program's weaknesses.
"""),
)
