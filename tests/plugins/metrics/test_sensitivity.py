"""The metric's rules, on made-up events whose true sensitivity is known."""

import numpy as np
import pytest

import chirpsmith
from chirpsmith import testing
from chirpsmith.errors import ProgramError
from chirpsmith.gw.datasets import Findings, Injections, Truth
from chirpsmith.gw.triggers import Triggers
from chirpsmith_plugins.metrics.sensitivity import far_range

SECONDS = 50_000
metric = chirpsmith.load("metric", "sensitivity")


def make_truth(seed=0):
    """Sources uniform in a sphere of 1000 Mpc."""
    rng = np.random.default_rng(seed)
    times = np.arange(40.0, SECONDS - 40, 25)
    masses = rng.uniform(10, 50, len(times))
    table = {"tc": times, "mass1": masses, "mass2": masses}
    table["distance"] = np.append(1000, 1000 * np.cbrt(rng.random(len(times) - 1)))
    return Truth(Injections(table), [(0, SECONDS)], [(0, SECONDS)])


TRUTH = make_truth()


def noise(seed, count=5000, var=0.1, scale=1.0):
    rng = np.random.default_rng(seed)
    return Triggers(rng.uniform(0, SECONDS, count), scale * rng.random(count), np.full(count, var))


def detections(reach, truth=TRUTH, stat=10.0, offset=0.0, var=0.1):
    times = truth.injections.times[truth.injections.table["distance"] < reach]
    return Triggers(times + offset, np.full(len(times), stat), np.full(len(times), var))


def findings(*foreground, background=None):
    background = background or noise(1)
    return Findings(Triggers.join([background, *foreground]), background, SECONDS)


def test_the_contract():
    for name in ("sensitivity", "mlgwsc1"):
        good, poor = findings(detections(600)), findings(detections(300))
        testing.check_metric(chirpsmith.load("metric", name), good, poor, TRUTH)


def test_the_distance_is_right_and_its_error_is_its_scatter():
    truths = [make_truth(seed) for seed in range(30)]
    scores = [metric.score(findings(detections(500, truth)), truth) for truth in truths]
    fitnesses = [score.fitness for score in scores]
    assert np.mean(fitnesses) == pytest.approx(500, rel=0.015)
    assert np.mean([score.error for score in scores]) == pytest.approx(np.std(fitnesses), rel=0.3)
    assert [row["distance_mpc"] for row in scores[0].details["by_chirp_mass"]] == pytest.approx(
        [500] * 3, rel=0.15
    )


def test_comparisons_are_paired():
    near, far = (metric.score(findings(detections(reach)), TRUTH) for reach in (500, 510))
    difference, error = far.lead_over(near)
    assert 0 < error < near.error / 2 < difference * 2


def test_an_injection_counts_once():
    once = metric.score(findings(detections(500)), TRUTH)
    assert metric.score(findings(detections(500), detections(500, offset=0.05)), TRUTH) == once


@pytest.mark.parametrize(
    ("offset", "var", "found"), [(0.29, 9, True), (0.31, 9, False), (0.2, 0.1, False)]
)
def test_the_window_is_var_up_to_three_tenths_of_a_second(offset, var, found):
    score = metric.score(findings(detections(500, offset=offset, var=var)), TRUTH)
    assert (score.fitness > 400) == found


def test_ties_do_not_favour_the_candidate():
    flat = Triggers(noise(1).time, np.full(5000, 10.0), noise(1).var)
    assert metric.score(findings(detections(500), background=flat), TRUTH).fitness == 0


def test_a_louder_foreground_sets_its_own_threshold():
    inflated = Findings(noise(2, 80_000, var=0.3, scale=10), noise(1), SECONDS)
    assert (
        chirpsmith.load("metric", "mlgwsc1").score(inflated, TRUTH).details["distance_mpc"][-1]
        > 800
    )
    score = metric.score(inflated, TRUTH)
    assert score.fitness <= 2 * score.error


def test_a_silent_background_does_not_excuse_a_noisy_foreground():
    sprayed = Findings(noise(2, 80_000, var=0.3), Triggers.join([]), SECONDS)
    score = metric.score(sprayed, TRUTH)
    assert score.fitness <= 2 * score.error


def test_no_triggers_at_all_score_zero():
    assert metric.score(Findings(Triggers.join([])), TRUTH).fitness == 0


def test_chance_is_subtracted():
    fast = chirpsmith.load("metric", "sensitivity", far=[1e6])
    details = fast.score(findings(background=noise(3, 40_000, var=0.3)), TRUTH).details
    assert details["distance_with_chance_mpc"][0] > 550
    assert details["distance_mpc"][0] < 270


def test_the_range_moves_up_and_no_figure_lies_beyond_the_background():
    ranges = [far_range(seconds) for seconds in (1e8, 2.6e6, 7200)]
    assert ranges == [(4, 1000), (10, 1000), (3600, 36000)]
    asked = chirpsmith.load("metric", "sensitivity", far=[10, 100])
    distances = asked.score(findings(detections(500)), TRUTH).details["distance_mpc"]
    assert distances == [None, pytest.approx(500, rel=0.05)]


@pytest.mark.parametrize(
    "columns",
    [
        ([np.nan], [1], [0.1]),
        ([1], [np.inf], [0.1]),
        ([1], [1], [-1]),
        ([1, 2], [1], [0.1]),
        ([[1]], [[1]], [[1]]),
        ([1], [1j], [0.1]),
    ],
)
def test_malformed_triggers_are_a_failure(columns):
    with pytest.raises(ProgramError):
        Triggers(*columns)
