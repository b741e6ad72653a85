"""Each kernel against NumPy or SciPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, signal, stats

import chirpsmith
from chirpsmith_plugins import toolkit

RATE = 1024
NOISE = np.random.default_rng(0).standard_normal((2, 20 * RATE + 5))


def with_burst(delay, sign=-1):
    times = np.arange(NOISE.shape[1]) / RATE - 10
    burst = 12 * signal.gausspulse(times, 120, 0.9)
    return NOISE + np.stack([burst, sign * np.roll(burst, round(delay * RATE))])


def scipy_spectra(window, **options):
    return signal.spectrogram(NOISE, RATE, "hann", window, window - 16, detrend=False, **options)


def test_band_power_is_the_spectrogram_summed_over_frequency():
    expected = scipy_spectra(128)[2].sum(axis=1) * RATE / 128
    assert toolkit.band_power(NOISE, RATE)[:, 4:-3] == pytest.approx(expected, rel=1e-4)


def test_spectrogram_is_scipys_with_each_bin_normalised():
    frequencies, _, expected = scipy_spectra(64, mode="complex")
    spectra = toolkit.spectrogram(NOISE, RATE, 0.0625, 30, 250)
    ratio = spectra.values[:, 2:-1] / expected[:, np.isin(frequencies, spectra.frequencies)].mT
    assert np.abs(ratio / np.abs(ratio[:, :1]) - 1).max() < 1e-3
    assert np.mean(np.abs(spectra.values) ** 2) == pytest.approx(1, abs=0.05)


def test_correlation_is_the_largest_windowed_product():
    weights = signal.get_window("hann", 8) ** 2
    by_lag = []
    for lag in range(-10, 11):
        blocks = (NOISE[0] * np.roll(NOISE[1], lag))[8 : 8 + 1279 * 16].reshape(-1, 16).mean(axis=1)
        by_lag.append(ndimage.correlate1d(blocks, weights / weights.sum()))
    expected = np.abs(by_lag).max(axis=0)
    assert toolkit.correlation(NOISE, RATE)[11:-10] == pytest.approx(expected[10:-10], abs=1e-5)


def test_coherent_power_is_the_cross_spectrum_at_the_best_delay():
    spectra = toolkit.spectrogram(NOISE, RATE)
    f, cross = spectra.frequencies, spectra.values[0] * spectra.values[1].conj()
    steered = (cross / f / np.sum(1 / f)) @ np.exp(
        2j * np.pi * np.outer(f, np.linspace(-0.0101, 0.0101, 21))
    )
    window = signal.windows.hann(9)[1:-1, None]
    expected = np.abs(signal.convolve2d(steered, window / window.sum(), "same")).max(axis=1)
    assert toolkit.coherent_power(spectra) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("delay", "sign", "coherent"),
    [(0, 1, True), (0.008, -1, True), (0.04, 1, False), (0, 0, False)],
)
def test_coherence_needs_both_detectors_within_the_light_travel_time(delay, sign, coherent):
    spectra = toolkit.spectrogram(with_burst(delay, sign), RATE, low=70, high=170)
    assert (toolkit.phase_coherence(spectra)[640] > 0.75) == coherent


def test_curvature_is_low_for_a_pure_delay():
    bend = toolkit.coherence_curvature(toolkit.spectrogram(with_burst(0.008), RATE))
    assert bend[640] < 0.1 < 0.3 < np.median(bend)


def test_bandpass_keeps_its_band_and_the_noises_level():
    whitened = toolkit.whiten(NOISE[:, : 20 * RATE], RATE)
    banded = toolkit.bandpass(whitened, RATE, 60, 200)[:, 2 * RATE : -2 * RATE]
    f, power = signal.welch(banded[0], RATE, detrend=False)
    assert banded.std() == pytest.approx(1, abs=0.07)
    assert power[(f < 36) | (f > 310)].max() < 1e-3 * power.max()


def test_dechirp_gathers_an_inspiral_at_its_merger():
    frequencies = np.fft.rfftfreq(16 * RATE, 1 / RATE)
    waveform = chirpsmith.load("waveform", "pycbc", approximant="TaylorF2", f_lower=35)
    plus, _ = waveform.frequency_domain({"mass1": 12, "mass2": 12}, frequencies)
    chirp = np.roll(np.fft.irfft(plus[0] * 1e23 * (frequencies < 90)), 8 * RATE)
    before = toolkit.band_power(chirp, RATE)
    after = max(
        (toolkit.band_power(toolkit.dechirp(chirp, RATE, m), RATE) for m in (9, 10, 11, 12)),
        key=max,
    )
    assert after.max() > 2.5 * before.max()
    assert after.argmax() / 64 == pytest.approx(8, abs=0.2)


def test_the_robust_steps_ignore_an_outlier_and_a_slope():
    track = NOISE[0, :2000].copy()
    track[1000] = 1e4
    expected = (track - np.median(track)) / stats.median_abs_deviation(track, scale="normal")
    assert toolkit.robust_zscore(track) == pytest.approx(expected, rel=1e-4, abs=1e-5)
    assert toolkit.detrend(track, 1.0)[40:-40] == pytest.approx(
        (track - signal.medfilt(track, 65))[40:-40], abs=1e-3
    )
    assert toolkit.ricker(np.arange(200.0))[30:-30] == pytest.approx(0, abs=1e-3)


@given(st.lists(st.integers(0, 9), min_size=1, max_size=60), st.integers(1, 8), st.integers(0, 4))
def test_find_triggers_follows_its_definition(values, reach, prominence):
    expected = []
    for index in range(1, len(values) - 1):
        before, after = values[max(index - reach, 0) : index], values[index + 1 : index + reach + 1]
        highest = max(before) < values[index] >= max(after)
        if (
            highest
            and values[index] > 2
            and values[index] - max(min(before), min(after)) >= prominence
        ):
            expected.append(index)
    times, _, _ = toolkit.find_triggers(values, [1e9], 2, prominence, reach / 64)
    assert ((times - 1e9) * 64).tolist() == expected


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: toolkit.correlation(NOISE[0], RATE), r"shaped \(2, samples\)"),
        (lambda: toolkit.bandpass(NOISE, RATE, 200, 40), "low < high"),
        (lambda: toolkit.band_power(NOISE, 1000), "multiple of 64"),
        (lambda: toolkit.smooth(NOISE, -1), "window must last"),
        (lambda: toolkit.find_triggers(NOISE, [0]), "one track"),
    ],
)
def test_a_misuse_gets_a_message_that_a_model_can_act_on(call, message):
    with pytest.raises(ValueError, match=message):
        call()
