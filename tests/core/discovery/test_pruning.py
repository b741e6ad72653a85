import json

import pytest

import chirpsmith
from tests.support import toy

UNSCREENED = {"engine.first_stage": 0}
PADDED = """\
import math


def fit(x):
    # Of no use
    wobble = 1e-9 * math.pi * x
    return 3.0 * x + x**2 + 0.5 + wobble
"""


def run(tmp_path, source, **settings):
    given = {"problem.seed_program": source} | {f"engine.{k}": v for k, v in settings.items()}
    return chirpsmith.discover(problem="curve", budget=1, out=tmp_path, settings=given)


def test_the_winner_loses_what_makes_no_difference(tmp_path, toy_plugins):
    summary = run(tmp_path, PADDED)
    assert (tmp_path / "best.py").read_text() == "def fit(x):\n    return 3.0 * x + x**2 + 0.5\n"
    parts = {part.label: part for part in summary.pruning.parts}
    assert parts["term x ** 2"].worth > 1 and not parts["term x ** 2"].pruned
    assert parts["term wobble"].worth == pytest.approx(0, abs=1e-7)


def test_the_reported_score_is_that_of_the_pruned_program(tmp_path, toy_plugins):
    summary = run(tmp_path, "def fit(x):\n    return 3.0 * x + x**2 + 0.5 * x**3\n")
    assert summary.best.scores["test"].fitness == 0 > summary.winner.fitness
    assert json.loads((tmp_path / "summary.json").read_text())["best"]["train"] == 0


def test_two_parts_that_can_each_go_may_not_both(tmp_path, toy_plugins):
    source = """\
def fit(x):
    a = abs(x - 1)
    b = abs(a)
    return 3 * x + x**2 + 1e3 * (b - abs(x - 1))
"""
    summary = run(tmp_path, source)
    assert summary.best.scores["validation"].fitness == 0
    assert len(summary.pruning.source) < len(source)


def test_pruning_sees_no_test_data_and_can_be_turned_off(tmp_path, toy_plugins):
    run(tmp_path / "on", PADDED, audit=0)
    assert len(toy.rows(tmp_path / "on", "SELECT * FROM finals WHERE split = 'test'")) == 2
    assert run(tmp_path / "off", PADDED, prune_trials=0).pruning.source == PADDED
    assert run(tmp_path / "few", PADDED, prune_trials=2).pruning.untried > 0


def test_the_audit_comes_after_every_use_of_validation_data(tmp_path, toy_plugins):
    summary = chirpsmith.discover(problem="curve", budget=20, out=tmp_path, settings=UNSCREENED)
    splits = [split for (split,) in toy.rows(tmp_path, "SELECT split FROM finals ORDER BY rowid")]
    assert "validation" not in splits[splits.index("test") :]
    sampled = [summary.history[row["number"]].fitness for row in summary.audit["sample"]]
    scores = [result.fitness for result in summary.history if result.score]
    assert (len(sampled), sampled[0], sampled[-1]) == (12, max(scores), min(scores))
