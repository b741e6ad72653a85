from itertools import combinations

import numpy as np
import pytest
import scipy.stats

from chirpsmith.discovery.records import Score
from chirpsmith_plugins.studies.intervals import mean_difference, mean_fitness


def scores(values, wobble=()):
    return [
        Score(v, np.std(wobble or [0]), replicates=tuple(v + w for w in wobble)) for v in values
    ]


def test_with_exact_scores_it_is_students_interval():
    first, second = np.random.default_rng(0).normal(size=(2, 5))
    for ours, theirs in (
        (mean_fitness(scores(first)), scipy.stats.ttest_1samp(first, 0)),
        (mean_difference(scores(first), scores(second), 1), scipy.stats.ttest_rel(first, second)),
    ):
        assert (ours.low, ours.high) == pytest.approx(theirs.confidence_interval(), abs=0.04)


def test_noise_in_the_test_data_widens_a_mean_and_cancels_in_a_difference():
    wobble = np.random.default_rng(0).normal(0, 3, 200).tolist()
    first, second = scores([10, 10.1, 9.9], wobble), scores([9, 9.1, 8.95], wobble)
    assert mean_fitness(first).high == pytest.approx(10 + 1.96 * np.std(wobble), abs=0.05)
    assert mean_difference(first, second, 1).excludes_zero


def test_without_replicates_errors_do_not_cancel():
    first, second = ([Score(v + step, 3.0) for step in (0, 0.1, 0.2)] for v in (10, 9))
    assert not mean_difference(first, second, 1).excludes_zero


def test_one_seed_tells_nothing_apart():
    assert not mean_difference(scores([100]), scores([0]), 1).excludes_zero


def test_four_equal_arms_are_told_apart_at_most_one_time_in_twenty():
    rng, mistakes = np.random.default_rng(0), 0
    for _ in range(400):
        pairs = combinations(map(scores, rng.normal(size=(4, 5))), 2)
        mistakes += any(mean_difference(*pair, 6).excludes_zero for pair in pairs)
    assert 5 < mistakes < 28


def test_the_interval_covers_when_seeds_and_test_data_both_scatter():
    rng = np.random.default_rng(0)
    wobble = rng.normal(0, 0.5, 200).tolist()
    studies = (scores(rng.normal(size=5) + rng.normal(0, 0.5), wobble) for _ in range(1000))
    assert 35 < sum(mean_fitness(study).excludes_zero for study in studies) < 70
