"""Strategies on made-up histories."""

import numpy as np

import chirpsmith
from chirpsmith import testing
from chirpsmith.discovery.conversation import Reply
from chirpsmith.discovery.records import Workbench
from tests.support.toy import SEED, Curve


def scripted(name, fitness=float, requests=60, **settings):
    """The strategy, and its results after the seed's."""
    strategy = chirpsmith.load("strategy", name, **settings)
    return strategy, testing.play(strategy, fitness, requests)[1:]


def operators(history):
    return [result.request.operator for result in history]


def of(history, operator):
    return [result for result in history if result.request.operator == operator]


def numbers(result):
    return [parent.number for parent in result.request.parents]


def last_calls(history):
    """By operator, the (role, step, text) of each model call of its last request."""
    proposer, calls = chirpsmith.load("proposer", "llm"), {}
    for result in history:
        made = calls[result.request.operator] = []

        def ask(role, step, messages, made=made):
            made.append((role, step, messages[1].text))
            return Reply(f"```python\n{SEED}```" if step == "program" else f"<{step}>")

        bench = Workbench(Curve().task(), np.random.default_rng(0), ask)
        proposer.review(result.request, proposer.propose(result.request, bench), bench)
    return calls
