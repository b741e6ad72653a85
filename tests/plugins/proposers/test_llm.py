import numpy as np
import pytest

import chirpsmith
from chirpsmith import testing
from chirpsmith.discovery.conversation import Reply
from chirpsmith.discovery.records import PROGRAM, Intent, Request, Result, Status, Step, Workbench
from chirpsmith.errors import ProgramError
from chirpsmith_plugins.proposers.llm.replies import idea_and_program
from tests.support.toy import Curve

CODE = "import math\n\ndef fit(x):\n    table = {1: 2}\n    return x\n\nLIMIT = 3\n"


def test_the_contract():
    testing.check_proposer(chirpsmith.load("proposer", "llm"), Curve().task())


@pytest.mark.parametrize(
    "text",
    [
        f"Idea: a {{set}}.\n```python\n{CODE}```\nCall it so:\n```python\nfit(1)\n```",
        f"**Idea:** a {{set}}.\n\n~~~\n{CODE}~~~".replace("\n", "\r\n"),
        f"Idea: a {{set}}. ```py\n{CODE}```",
        f"<think>```python\ndef fit(x): ...\n```</think>\nIdea: a {{set}}.\n```\n{CODE}```",
        f"Idea: a {{set}}.\n```python\ndef fit(x): ...\n```\nBetter:\n```python\n{CODE}```",
        "Idea: a {set}.\n  ```python\n"
        + "".join(f"  {line}\n" for line in CODE.splitlines())
        + "  ```",
    ],
)
def test_the_program_is_found_as_models_write_it(text):
    assert idea_and_program(Reply(text), ["fit"]) == ("a {set}.", CODE)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"<think>Perhaps\n```python\n{CODE}```", "still thinking"),
        (f"Idea: x.\n```python\n{CODE}", "never closed"),
        ("```python\nreturn 2 * x\n```", "whole function fit"),
        ("", "no code block"),
    ],
)
def test_half_a_reply_is_no_program(text, message):
    with pytest.raises(ProgramError, match=message):
        idea_and_program(Reply(text), ["fit"])


def test_steps_run_in_order_and_model_text_stays_text():
    calls = []

    def ask(role, step, messages):
        calls.append((role, step, messages[1].text))
        return Reply(f"```python\n{CODE}```" if step == PROGRAM else "{{ 7 * 7 }}")

    steps = (
        Step("reflector", "Consider {{ parents[0].source }}", "hint"),
        Step("generator", "Use {{ notes.hint }}", PROGRAM),
        Step("generator", "Describe {{ source }}", "description"),
    )
    request = Request("any", Intent.MUTATE, 0, (Result(0, Status.SCORED, "{% x %}"),), steps)
    bench = Workbench(Curve().task(), np.random.default_rng(0), ask)
    proposer = chirpsmith.load("proposer", "llm")
    proposal = proposer.propose(request, bench)
    assert calls[0] == ("reflector", "hint", "Consider {% x %}")
    assert calls[1][2].startswith("Use {{ 7 * 7 }}") and len(calls) == 2
    assert proposer.review(request, proposal, bench)["description"] == "{{ 7 * 7 }}"
