"""What MCTS-AHD asks of the generator, by the paper's names for its actions."""

from chirpsmith_plugins.strategies.prompts import generate

_CURRENT = "The current program:\n{{ whole(parents[0]) }}\n"

STEPS = {
    "i1": generate("""\
{% if parents %}
Here is a program to start from.
{{ whole(parents[0]) }}
Design a better one.
{% else %}
Design a program for this task from scratch.
{% endif %}
"""),
    "e1": generate("""\
These programs exist already.
{% for p in parents %}

Program {{ loop.index }}:
{{ whole(p) }}
{% endfor %}
Write one that should score higher, and whose structure is unlike that of any of them.
"""),
    "e2": generate(
        "A strong program from elsewhere in the search:\n{{ whole(parents[1]) }}\n"
        + _CURRENT
        + """Work out which ideas of the first are useful. Then write a program that has the \
current one's form, takes up those ideas, and beats both.
"""
    ),
    "m1": generate(
        _CURRENT + "Write a variant of it that brings in a new mechanism or new formulas.\n"
    ),
    "m2": generate(
        _CURRENT
        + "Keep its method. Find the parameters that matter most, and give them better values.\n"
    ),
    "s1": generate("""\
The programs along one line of the search, weakest first.
{% for p in path %}

{{ whole(p) }}
{% endfor %}
Work out which ideas raised the fitness. Then use them in a program that beats all of these.
"""),
}
