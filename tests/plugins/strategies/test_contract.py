"""What every strategy promises, with either proposer."""

import pytest

import chirpsmith
from chirpsmith import testing
from tests.support import toy
from tests.support.servers import chat

STRATEGIES = ("evo-mcts", "mcts-ahd", "reevo", "random")
VARIANTS = [
    ("evo-mcts", {"reflection": False, "path_is_children": True, "favour_weak_siblings": True}),
    ("evo-mcts", {"operators": "PWC1"}),
    ("mcts-ahd", {"use_seed": True, "max_depth": 1}),
    ("mcts-ahd", {"operators": "s1"}),
    ("reevo", {"black_box": True, "initial": 3}),
    ("reevo", {"operators": "crossover", "initial": 3}),
    ("reevo", {"operators": "mutation", "mutation_rate": 0, "initial": 3}),
    ("random", {"walk": False}),
]


@pytest.mark.parametrize(("name", "settings"), [*((name, {}) for name in STRATEGIES), *VARIANTS])
def test_on_scripted_histories(name, settings):
    testing.check_strategy(chirpsmith.load("strategy", name, **settings))


@pytest.mark.parametrize("proposer", ["symbolic", "llm"])
@pytest.mark.parametrize("name", STRATEGIES)
def test_it_spends_the_budget_improves_and_resumes(name, proposer, tmp_path, toy_plugins, server):
    server.answer = lambda call: chat(toy.modelled_reply(call))
    model = {"llm": {"name": "openai", "model": "toy", "base_url": server.url}}

    def run(out, workers):
        return chirpsmith.discover(
            problem="curve",
            strategy=name,
            budget=50,
            out=tmp_path / out,
            workers=workers,
            settings=toy.SEARCH_ALONE | (model if proposer == "llm" else {}),
        )

    first = run("first", 1)
    assert first.evaluations == 50
    assert first.lead_over("seed")[0] > 0
    history, calls = toy.history(first.folder), len(server.calls)
    assert toy.history(run("first", 2).folder) == history
    assert len(server.calls) == calls
    assert toy.history(run("second", 2).folder) == history
