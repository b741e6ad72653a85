import attrs
import h5py
import numpy as np
import pytest
from scipy import signal

from chirpsmith.errors import DataError
from chirpsmith.gw import filters, psd
from chirpsmith.gw.conditioning import Conditioning
from chirpsmith.gw.simulation.noise import psd_choices
from chirpsmith.testing import simulated_segment
from tests.support import plain_scipy


@pytest.fixture(scope="module")
def segment():
    return simulated_segment(256)


@pytest.mark.parametrize("seconds", [16, 66, 100])
def test_welch_equals_scipys(segment, seconds):
    samples, scale = filters.near_unity(segment.read(0)[: seconds * 2048])
    _, expected = signal.welch(
        segment.read(0)[: seconds * 2048], 2048, nperseg=8192, average="median", detrend=False
    )
    assert psd.welch(samples, 2048, 4, 512)[80:] * scale**2 == pytest.approx(
        expected[80:2049], rel=1e-3, abs=0
    )


def test_whitening_equals_plain_scipy(segment):
    ours = Conditioning().whiten(segment).strain[0]
    assert np.abs(ours - plain_scipy.whiten(segment.read(0), 2048)).max() < 2e-3


def test_whitening_agrees_with_pycbc(segment):
    from pycbc.types import TimeSeries

    theirs = TimeSeries(segment.read(0), 1 / 2048).whiten(4, 4, low_frequency_cutoff=17)
    theirs = signal.resample_poly(theirs.numpy(), 1, 2)
    f, coherence = signal.coherence(Conditioning().whiten(segment).strain[0], theirs, 1024)
    assert coherence[(f > 25) & (f < 450)].min() > 0.97


def test_whitened_noise_is_flat_with_unit_variance_even_under_a_strong_line(segment):
    line = 1e-20 * np.sin(2 * np.pi * 60.1 * np.arange(256 * 2048) / 2048)
    whitened, _ = Conditioning().whiten_samples(segment.read(0) + line, 2048)
    f, power = signal.welch(whitened, 1024, nperseg=128)
    assert whitened.std() == pytest.approx(1, abs=0.03)
    assert power[(f > 30) & (f < 470)] == pytest.approx(1 / 463, rel=0.4)


def test_a_loud_glitch_is_gated_and_a_loud_signal_is_not():
    loud = simulated_segment(64, [20.0], snr=100)
    samples = loud.read(1).copy()
    samples[40 * 2048] += 3e-19
    glitchy = attrs.evolve(
        loud, series=(loud.series[0], attrs.evolve(loud.series[1], samples=samples))
    )
    whitened = Conditioning().whiten(glitchy)
    assert whitened.gates == [("L1", pytest.approx(loud.start + 40, abs=0.01))]
    assert np.abs(whitened.strain[1, 30 * 1024 :]).max() < 6


@pytest.mark.parametrize("rate", [1024, 2048, 3000, 16384])
def test_resampling_keeps_amplitude_and_phase(rate):
    def tones(rate, start, seconds):
        times = start + np.arange(seconds * rate) / rate
        return 1e-21 * (np.sin(2 * np.pi * 37.3 * times) + np.cos(2 * np.pi * 401.7 * times))

    alias = 1e-21 * np.sin(2 * np.pi * 1400 * np.arange(9 * rate) / rate) * (rate > 2800)
    error = filters.resample(tones(rate, 0, 9) + alias, rate, 2048) - tones(2048, 1, 7)
    assert np.abs(error - error.mean()).max() < 1e-25


@pytest.fixture(scope="module")
def curve():
    frequencies = np.arange(1025.0)
    return frequencies, psd_choices("H1", 3, None)[0].at(frequencies)


def test_zero_bins_in_a_psd_file_count_as_missing(tmp_path, curve):
    frequencies, power = curve
    with h5py.File(tmp_path / "psd.hdf", "w") as file:
        file["data"] = np.where((frequencies < 20) | (frequencies == 100), 0, power)
        file["data"].attrs["delta_f"] = 1.0
    read = psd.read_psd(tmp_path / "psd.hdf").at(frequencies)
    assert read[20:] == pytest.approx(power[20:], rel=0.01, abs=0)
    assert (read[:20] > 0).all()


@pytest.mark.parametrize("exponent", [1, 0.5])
@pytest.mark.parametrize("form", ["{} {}\n", "{},{}\r\n", '"{}";"{}"\n', "  {}\t{}  \n\n"])
def test_a_text_psd_or_asd_reads_the_same(tmp_path, curve, exponent, form):
    frequencies, power = curve
    lines = [form.format(*row) for row in zip(frequencies, power**exponent, strict=True)]
    (tmp_path / "psd.txt").write_text("\ufeff" + form.format("Hz", "noise") + "".join(lines))
    assert psd.read_psd(tmp_path / "psd.txt").at(frequencies) == pytest.approx(power, 1e-9, 0)


def test_a_psd_with_a_dynamic_range_factor_is_an_error(tmp_path, curve):
    np.savetxt(tmp_path / "psd.txt", np.transpose([curve[0], curve[1] * 2.0**138]))
    with pytest.raises(DataError, match="dynamic-range"):
        psd.read_psd(tmp_path / "psd.txt")
