"""The recorded searches still replay, and the matched filter's statistic is the recorded winner."""

import runpy
from pathlib import Path

import numpy as np
import pytest

import chirpsmith
from chirpsmith import config, testing
from chirpsmith.discovery.plan import Plan
from chirpsmith_plugins.pipelines.matched_filter import statistic

ROOT = Path(__file__).parents[2]
RECORDED = ROOT / "examples/recorded"


@pytest.mark.parametrize("name", ["ranking", "pipeline"])
def test_each_prompt_has_a_reply_and_the_settings_are_accepted(name, monkeypatch):
    monkeypatch.chdir(ROOT)
    plan = Plan.from_sections(config.sections(config.read_settings(RECORDED / f"{name}.toml")))
    prompts, replies = (
        {path.name.split(".")[0] for path in plan.backends["generator"].source.glob(f"*.{side}.md")}
        for side in ("prompt", "reply")
    )
    assert prompts == replies
    assert sum(call.endswith("program") for call in replies) == plan.budget.evaluations - 1


def test_the_statistic_is_the_recorded_winner():
    segment = testing.simulated_segment(64, [20, 40], snr=14)
    search = chirpsmith.load("pipeline", "matched-filter", population="mlgwsc1", minimal_match=0.9)
    features = search.coincidences(segment).features
    winner = runpy.run_path(RECORDED / "ranking-best.py")["rank"]
    assert len(features["snr_h1"]) > 100
    np.testing.assert_allclose(statistic.rank(features), winner(features), atol=1e-3)
