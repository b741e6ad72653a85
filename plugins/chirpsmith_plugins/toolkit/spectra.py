"""Complex spectrograms, and how well two detectors' agree."""

import attrs
import numpy as np
import scipy.fft
from numpy.typing import ArrayLike

from chirpsmith.gw.compiling import kernel
from chirpsmith.gw.filters import Complexes, Singles, hann, short_transforms
from chirpsmith.gw.strain import Floats
from chirpsmith_plugins.toolkit.grid import LIGO_DELAY, half_width, hop, pair
from chirpsmith_plugins.toolkit.tracks import smoothing_weights

_MAX_WINDOW_SECONDS = 1.0
_MEDIAN_FRAMES = 2048
_DELAY_STEP = 1 / 1024


@attrs.frozen(eq=False)
class Spectra:
    values: Complexes
    """Shaped (2, frames, bins)."""
    frequencies: Floats


def spectrogram(
    strain: ArrayLike, rate: int, window: float = 0.125, low: float = 30.0, high: float = 300.0
) -> Spectra:
    """Hann spectra of `window` s from `low` to `high` Hz, one for each value of a track.

    `.values` is complex, (2, frames, bins), and `.frequencies` is in Hz. Each bin is divided by
    its own median level, so that noise has a mean power of 1.
    """
    if window > _MAX_WINDOW_SECONDS:
        raise ValueError(f"window must be at most {_MAX_WINDOW_SECONDS:g} s, not {window}")
    both, step = pair(strain), hop(rate)
    taper = hann(2 * scipy.fft.next_fast_len(max(half_width(window, rate), 1), real=True))
    frequencies = scipy.fft.rfftfreq(len(taper), 1 / rate)
    band = slice(np.searchsorted(frequencies, low), np.searchsorted(frequencies, high, "right"))
    if band.stop - band.start < 3:
        raise ValueError(f"a window of {window} s gives under 3 bins from {low} to {high} Hz")
    values = np.empty((2, both.shape[1] // step, band.stop - band.start), np.complex64)
    for row, spectra in zip(both, values, strict=True):
        short_transforms(np.pad(row, len(taper) // 2), taper, step, int(band.start), spectra)
        sample = np.abs(spectra[:: len(spectra) // _MEDIAN_FRAMES + 1]).T
        level = np.sort(sample)[:, sample.shape[1] // 2] / np.float32(np.sqrt(np.log(2)))
        spectra *= 1 / np.where(level > 0, level, np.float32(1))
    return Spectra(values, frequencies[band])


def coherent_power(
    spectra: Spectra, seconds: float = 0.1, tilt: float = 1.0, max_delay: float = LIGO_DELAY
) -> Singles:
    """One track: the cross-spectrum summed over frequency and `seconds`, at the best delay.

    Frequency f has weight f ** -tilt. The phase between the detectors is free. Unlike power,
    it stays low if only one detector is loud.
    """
    return _best_delay(_cross_spectrum(spectra), spectra.frequencies, seconds, tilt, max_delay)


def phase_coherence(
    spectra: Spectra, seconds: float = 0.1, tilt: float = 1.0, max_delay: float = LIGO_DELAY
) -> Singles:
    """One track from 0 to 1: `coherent_power` over the two detectors' mean power.

    It is near 1 where both hold the same loud waveform, and near 0 on a glitch in one.
    """
    power = _weighted_power(spectra.values, _frequency_weights(spectra.frequencies, tilt))
    level = _smoothed(power[:, None], smoothing_weights(seconds))[:, 0]
    return coherent_power(spectra, seconds, tilt, max_delay) / np.maximum(level, 1e-12)


def coherence_curvature(spectra: Spectra) -> Singles:
    """One track from 0 to 2: how much the cross-spectrum's phase bends along frequency.

    A signal's phase is a straight line, whatever its delay, and gives nearly 0.
    """
    return _phase_bend(_cross_spectrum(spectra))


def _cross_spectrum(spectra: Spectra) -> Complexes:
    return np.ascontiguousarray(spectra.values[0] * spectra.values[1].conj(), np.complex64)


def _frequency_weights(frequencies: Floats, tilt: float) -> Singles:
    weights = (np.maximum(frequencies, 1) / 100) ** -tilt
    return (weights / weights.sum()).astype(np.float32)


def _best_delay(
    cross: Complexes, frequencies: Floats, seconds: float, tilt: float, max_delay: float
) -> Singles:
    if not 0 <= max_delay <= 0.1:
        raise ValueError(f"max_delay must be 0 to 0.1 s, not {max_delay}")
    delays = np.linspace(-max_delay, max_delay, 2 * round(max_delay / _DELAY_STEP) + 1)
    steering = np.exp(2j * np.pi * np.outer(frequencies, delays))
    steering *= _frequency_weights(frequencies, tilt)[:, None]
    by_delay = (cross @ steering.astype(np.complex64)).view(np.float32)
    return _largest_magnitude(_smoothed(by_delay, smoothing_weights(seconds)).view(np.complex64))


@kernel("f4[::1](c8[:, ::1])")
def _largest_magnitude(rows: Complexes) -> Singles:
    largest = np.empty(len(rows), np.float32)
    for frame in range(len(rows)):
        power = 0.0
        for value in rows[frame]:
            power = max(power, np.float64(value.real) ** 2 + np.float64(value.imag) ** 2)
        largest[frame] = np.sqrt(power)
    return largest


@kernel("f4[:, ::1](f4[:, ::1], f4[::1])")
def _smoothed(columns: Singles, weights: Singles) -> Singles:
    """Each column of a (frames, n) array under a centred window."""
    flat, width = columns.ravel(), columns.shape[1]
    result = np.zeros(len(flat), np.float32)
    for start in range(0, len(flat), 4096):
        for offset in range(len(weights)):
            shift, weight = (offset - len(weights) // 2) * width, weights[offset]
            begin = max(start, -shift)
            end = min(start + 4096, len(flat), len(flat) - shift)
            target, source = result[begin:], flat[begin + shift :]
            for i in range(end - begin):
                target[i] += weight * source[i]
    return result.reshape(columns.shape)


@kernel("f4[::1](c8[:, :, ::1], f4[::1])")
def _weighted_power(values: Complexes, weights: Singles) -> Singles:
    power = np.zeros(values.shape[1], np.float32)
    for detector in range(2):
        for frame in range(len(power)):
            total = np.float32(0)
            for i in range(len(weights)):
                value = values[detector, frame, i]
                total += weights[i] * (value.real * value.real + value.imag * value.imag)
            power[frame] += total / 2
    return power


@kernel("f4[::1](c8[:, ::1])")
def _phase_bend(cross: Complexes) -> Singles:
    bend = np.ones(len(cross), np.float32)
    for frame in range(len(cross)):
        straight = total = 0.0
        for i in range(cross.shape[1] - 2):
            middle = np.complex128(cross[frame, i + 1]).conjugate()
            # The phase of this product is the second difference of the phase.
            product = middle * middle * cross[frame, i] * cross[frame, i + 2]
            straight += product.real
            total += np.sqrt(product.real * product.real + product.imag * product.imag)
        if total > 0:
            bend[frame] = 1 - straight / total
    return bend
