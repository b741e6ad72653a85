"""The matched-filter search on real LIGO strain, as it is and under a discovered statistic."""

import numpy as np
import pytest

import chirpsmith
from tests.support.real_events import EVENTS, beside_the_loudest_glitch


@pytest.mark.parametrize(("files", "merger", "snr"), EVENTS)
def test_the_event_comes_first_with_its_snr(open_data, files, merger, snr):
    event = chirpsmith.search(open_data.glob(files)).triggers.loudest(1)
    assert event.time[0] == pytest.approx(merger, abs=0.03)
    assert np.hypot(event.extra["snr_H1"], event.extra["snr_L1"]) == pytest.approx(snr, rel=0.1)


def test_an_injection_five_seconds_from_a_274_sigma_glitch_comes_first(open_data):
    series, merger = beside_the_loudest_glitch(open_data)
    assert chirpsmith.search(series).triggers.loudest(1).time[0] == pytest.approx(merger, abs=0.05)


def test_a_neutron_star_bank_finds_gw170817_through_its_glitch(open_data):
    narrow = {"pipeline": {"masses": [1.36, 1.39], "max_spin": 0}}
    result = chirpsmith.search(open_data.glob("gwosc_hdf5/*1187008867*"), settings=narrow)
    event = result.triggers.loudest(1)
    assert event.time[0] == pytest.approx(1187008882.449, abs=0.02)
    assert event.extra["snr_L1"][0] > 17.8  # what it is without gating
