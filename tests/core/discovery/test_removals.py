import textwrap

import pytest

from chirpsmith.discovery.removals import removals

PROGRAM = """\
import math

import numpy as np

SCALE = 2


def softened(x):
    return np.log1p(x)


def fit(x):
    # Größe, in µm
    size = abs(x)
    # Soften it
    soft = softened(size)
    soft = np.minimum(soft, 3)
    total = soft - SCALE * (x + 1) + math.pi
    total += 0.5 * x
    return total / (1 + x)
"""


def without(label, source=PROGRAM):
    return {removal.label: removal.source for removal in removals(source, ["fit"])}[label]


def function(body):
    return "def fit(x, y):\n" + textwrap.indent(body, "    ") + "\n"


def test_each_term_and_step_is_offered_once():
    assert [(r.line, r.label) for r in removals(PROGRAM, ["fit"])] == [
        (9, "step return np.log1p(x)"),
        (14, "step size = abs(x)"),
        (16, "step soft = softened(size)"),
        (17, "step soft = np.minimum(soft, 3)"),
        (18, "term soft"),
        (18, "term SCALE * (x + 1)"),
        (18, "term math.pi"),
        (18, "step total = soft - SCALE * (x + 1) + math.pi"),
        (19, "term x"),
        (19, "step total += 0.5 * x"),
        (20, "term 1 + x"),
    ]


def test_what_a_removal_leaves_unused_goes_too_with_its_comments():
    assert without("term soft") == (
        "import math\n\nSCALE = 2\n\n\ndef fit(x):\n"
        "    total = -(SCALE * (x + 1)) + math.pi\n"
        "    total += 0.5 * x\n    return total / (1 + x)\n"
    )
    assert "math" not in without("term math.pi") and "# Größe, in µm" in without("term math.pi")


def test_a_skipped_step_hands_its_input_on():
    assert "soft = softened(x)" in without("step size = abs(x)")
    assert "size" not in without("step size = abs(x)")


@pytest.mark.parametrize(
    ("body", "label", "value"),
    [
        ("return (x + y) * (x - y) * y", "term x - y", 24),
        ("return x - (y + 1)", "term x", -4),
        ("return (x\n  + y\n  + x * y)", "term y", 20),
        ("a = x; a += y\nreturn a", "step a += y", 5),
        ("if x:\n    x = x + 1\nreturn x", "step if x:", 5),
        ("for _ in range(2):\n    x *= 2\n    y *= 2\nreturn x + y", "step y *= 2", 23),
        ("unused = 1\nreturn x", "unused code", 5),
    ],
)
def test_the_rest_keeps_its_meaning(body, label, value):
    namespace = {}
    exec(without(label, function(body)), namespace)
    assert namespace["fit"](5, 3) == value
