"""Rates, probabilities and claims."""

import numpy as np
import pytest
import scipy.integrate
import scipy.stats

import chirpsmith
from chirpsmith.gw.candidates import CandidatesSettings, assess
from chirpsmith.gw.origin import p_astro
from chirpsmith.gw.results import Coverage, gather
from chirpsmith.gw.triggers import Analysis, Triggers
from chirpsmith.testing import simulated_segment

MONTH = 2_592_000
SLIDES, DEPTH, SLOPE = 200, 20_000, 0.085


def test_p_astro_is_the_mixtures_integral():
    louder = np.array([0.0, 0, 3, 40, 900, 15_000, 50_000])
    ratios = np.diff([louder**SLOPE, (louder + 1) ** SLOPE], axis=0)[0] / DEPTH**SLOPE * SLIDES

    def mean(of):
        def weighted(count):
            return of(count) * np.prod(1 + count * ratios[:-1]) * np.exp(-count) / np.sqrt(count)

        return scipy.integrate.quad(weighted, 0, 80)[0]

    expected = [mean(lambda n, r=r: n * r / (n * r + 1)) / mean(lambda n: 1) for r in ratios]
    assert p_astro(louder, SLIDES, DEPTH, SLOPE) == pytest.approx(expected, rel=1e-3)


def test_p_astro_is_the_share_of_such_events_that_are_signals():
    rng, chances, truths = np.random.default_rng(0), [], []
    for _ in range(60):
        signals = DEPTH * rng.random(rng.poisson(30)) ** (1 / SLOPE)
        noise = DEPTH * rng.random(rng.poisson(DEPTH / SLIDES))
        chances += [*p_astro(np.floor([*signals, *noise]), SLIDES, DEPTH, SLOPE)]
        truths += [True] * len(signals) + [False] * len(noise)
    chances, truths = np.array(chances), np.array(truths)
    for low, high in ((0, 0.1), (0.1, 0.5), (0.5, 0.9), (0.9, 1)):
        ours = chances[rows := (chances > low) & (chances <= high)]
        assert abs(truths[rows].sum() - ours.sum()) < 3.5 * np.sqrt(ours @ (1 - ours))


def test_a_hardware_injection_is_not_claimed_and_spoils_no_one_elses_background():
    day = 86_400
    events = Triggers([100.5, 5000, 9000], [60, 40, 8], [0.2] * 3)
    quiet = 20_000 + 100 * np.arange(50)
    first, second = np.append([100.5, 7000], quiet), np.append([3000, 101], quiet + 50)
    slid = Triggers(first, [70, 65, *[9] * 50], 0 * first, {"second_time": second})
    flags = {"hardware_injection": [(0, 864)]}
    coverage = Coverage(("H1", "L1"), [(0, day)], {}, flags, {"GW000101": 5000.4})
    found = gather("", coverage, [Analysis(events, (), slid, 200 * day)])
    result = assess(found, coverage, CandidatesSettings())
    table = result.triggers.extra
    assert table["claimed"].tolist() == table["known_event"].tolist() == [False, True, False]
    assert (table["p_astro"][0], table["known_as"][1]) == (0, "GW000101")
    assert result.background.extra["removed"].tolist() == [True, True, *[False] * 50]
    assert table["far_per_month"][2] == pytest.approx(50 * MONTH / (200 * day * 0.99**2))


def test_on_noise_the_unslid_counts_follow_the_slid_background():
    settings = {"pipeline": {"population": "mlgwsc1", "minimal_match": 0.9, "slides": 50}}
    result = chirpsmith.search(simulated_segment(3600).series, workers=1, settings=settings)
    rates = result.triggers.extra["far_per_month"]
    expected = rates * result.analysed_seconds / MONTH
    assert len(result.background) / 50 > 20
    for mean in (1, 3, 10, 20):
        low, high = scipy.stats.poisson.interval(0.997, mean)
        assert low <= np.count_nonzero(expected <= mean) <= high
    assert not result.triggers.extra["claimed"].any()
