"""What ReEvo asks of the reflector and the generator. It shows no scores."""

from chirpsmith.discovery.records import PROGRAM, Step
from chirpsmith_plugins.strategies.prompts import MACROS, PAIR, generate

SAMPLE = generate("""\
Here is a simple program for the task.
{{ code(parents[0]) }}
Write improved version {{ sample }} of it. Many are being written, so be inventive.
""")

HINT = Step(
    "reflector",
    MACROS
    + PAIR
    + """{% if black_box %}
In under 50 words: what does the difference suggest about the structure of the problem, and how \
should a better program be designed?
{% else %}
In under 20 words, give one hint for designing a better program.
{% endif %}""",
    "reflection",
)

CROSSOVER = Step(
    "generator",
    MACROS
    + PAIR
    + """{% if notes.get("reflection") %}
A hint from comparing them: {{ notes.reflection }}

{% endif %}
Write a program that improves on both.""",
    PROGRAM,
)

REMEMBER = Step(
    "reflector",
    """{% set earlier = memory or (task.knowledge if knowledge else "") %}
{% if earlier %}
What was known so far about designing such programs:
{{ earlier }}

{% endif %}
New hints, from comparing pairs of programs:
{% for hint in hints %}
- {{ hint }}
{% endfor %}

In under 50 words, write what is now worth remembering for the design of better programs.""",
    "memory",
)

MUTATION = generate("""\
The best program so far:
{{ code(parents[0]) }}
{% if memory %}
What the search has learnt: {{ memory }}

{% endif %}
Write mutation {{ sample }} of it: a changed program that should score higher.
""")
