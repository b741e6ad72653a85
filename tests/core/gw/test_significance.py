import numpy as np
import pytest

from chirpsmith.gw.significance import standings
from chirpsmith.gw.triggers import Triggers

MONTH = 2_592_000


def rates(events, slid):
    """Events are (time, stat), and slid ones (time, second time, stat), from 100 slides."""
    time, stat = np.transpose(events)
    first, second, slid_stat = np.transpose(slid)
    background = Triggers(first, slid_stat, 0 * first, {"second_time": second})
    rated = standings(Triggers(time, stat, 0 * time), background, 100).rate_columns(MONTH)
    return list(zip(rated["far_per_month"].tolist(), rated["far_is_bound"].tolist(), strict=True))


NOISE = [(1000 + 9 * k, 5000 + 9 * k, 10 + k) for k in range(5)]


def test_the_rate_counts_slid_events_at_least_as_loud():
    assert rates([(10, 12), (20, 14.5)], NOISE) == [(3, False), (1, True)]


@pytest.mark.parametrize("side", [1, -1])
def test_a_loud_event_pollutes_neither_its_own_background_nor_a_quieter_ones(side):
    own = [(*(10.01, 50 + 3 * k)[::side], 61 if k < 2 else 40) for k in range(100)]
    assert rates([(10, 60), (20, 13)], NOISE + own) == [(1, True), (2, False)]


def test_a_glitch_is_no_more_significant_than_its_own_slides():
    own = [(10.01, 50 + 3 * k, 30 + k / 10) for k in range(100)]
    assert rates([(10, 35), (20, 13)], NOISE + own) == [(50, False), (102, False)]
