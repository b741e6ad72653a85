import pytest

from chirpsmith.discovery.programs import fingerprint
from chirpsmith.errors import ProgramError

PROGRAM = "def fit(x):\n    y = 2 * x\n    return y + 1\n"


def test_layout_comments_and_names_do_not_make_a_new_program():
    same = '"""Doc."""\ndef fit(x):\n  "Doc."\n  twice = (2*x)  # double\n\n  return twice+1'
    assert fingerprint(same, ["fit"]) == fingerprint(PROGRAM, ["fit"])


def test_a_changed_constant_does():
    assert fingerprint(PROGRAM.replace("2", "3"), ["fit"]) != fingerprint(PROGRAM, ["fit"])


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def fit(x:\n", "SyntaxError on line 1"),
        ("def other(x): ...", "no top-level function named fit"),
        ("x = " + "-" * 100_000 + "1", "cannot be parsed"),
        ("#" * 300_000, "longer than"),
    ],
    ids=["syntax", "missing", "deep", "long"],
)
def test_an_unusable_program_says_why(source, message):
    with pytest.raises(ProgramError, match=message):
        fingerprint(source, ["fit"])
