"""Real LIGO strain, from the Gravitational Wave Open Science Center."""

import numpy as np
import pytest

import chirpsmith
from chirpsmith.gw.conditioning import Conditioning
from chirpsmith.gw.formats import read_channels
from chirpsmith.gw.reading import read_strain
from tests.support import plain_scipy


@pytest.mark.parametrize(
    ("pipeline", "files", "merger"),
    [
        ("coherent", "gwosc_hdf5/*", 1126259462.42),
        ("coherent", "gwosc_gwf/*", 1126259462.42),
        ("coherent", "gwosc_txt/*", 1186741861.53),  # 6 s after a louder glitch in L1
        ("coherent", "events_1024hz/GW190521_074359.hdf", 1242459857.46),
        ("spectrogram", "gwosc_hdf5/*", 1126259462.42),
        ("spectrogram", "gwosc_gwf/*", 1126259462.42),
    ],
)
def test_the_event_comes_first(open_data, pipeline, files, merger):
    result = chirpsmith.search(open_data.glob(files), pipeline=pipeline)
    assert result.triggers.loudest(1).time[0] == pytest.approx(merger, abs=0.1)


def test_the_glitch_beside_gw170817_is_gated_and_burst_vetoes_do_not_apply(open_data):
    result = chirpsmith.search(open_data.glob("gwosc_hdf5/*1187008867*"), pipeline="coherent")
    assert result.gates == [("L1", pytest.approx(1187008881.38, abs=0.02))]
    assert result.analysed_seconds == 28


def test_frames_and_hdf5_hold_the_same_samples(open_data):
    frame, table = (
        {channel.detector: channel for channel in read_channels(path)}
        for path in sorted(open_data.glob("gwpy/*"))
    )
    assert set(frame) == {"H1", "L1", "V1"}
    for name, channel in frame.items():
        assert (channel.start, channel.step) == (table[name].start, table[name].step)
        assert np.array_equal(channel.samples[:], table[name].samples[:])


def test_single_precision_suffices_for_real_strains_dynamic_range(open_data):
    (segment,) = read_strain(open_data.glob("gwosc_gwf/*")).segments
    ours = Conditioning().whiten(segment).strain
    for detector in range(2):
        exact = plain_scipy.whiten(segment.read(detector), 4096)
        assert np.std(ours[detector] - exact) < 0.01
