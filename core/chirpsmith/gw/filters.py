"""FIR filtering and resampling by FFT, in single precision and in blocks that stay in cache."""

from typing import Any

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from chirpsmith.gw.strain import Floats

Singles = NDArray[np.float32]

RESAMPLING_SECONDS = 2
_BLOCKS_AT_ONCE = 8


def hann(length: int) -> Singles:
    """The periodic Hann window, which peaks at `length // 2`."""
    return (np.sin(np.pi * np.arange(length) / length) ** 2).astype(np.float32)


def ramp(values: Floats, zero: float, one: float) -> Floats:
    """A smooth step that is 0 at and beyond `zero`, and 1 at and beyond `one`."""
    return np.sin(np.pi / 2 * np.clip((values - zero) / (one - zero), 0, 1)) ** 2


def near_unity(samples: Floats) -> tuple[Singles, float]:
    """Samples less their offset, divided by a scale that is also returned.

    Strain's squares underflow in single precision, and some files carry a factor of 2**69.
    """
    probe = samples[:: len(samples) // 1000 | 1].astype(np.float64)
    offset = float(np.median(probe))
    scale = float(np.median(np.abs(probe - offset))) or 1.0
    singles = np.subtract(samples, offset, out=np.empty(len(samples), np.float32))
    singles *= np.float32(1 / scale)
    return singles, scale


def design(response: NDArray[Any]) -> Floats:
    """Centred, tapered taps for a `response` sampled evenly from 0 Hz to the Nyquist frequency."""
    taps = scipy.fft.fftshift(scipy.fft.irfft(response))
    return taps * hann(len(taps))


def convolve(samples: Singles, rate: int, taps: Floats, new_rate: int) -> Singles:
    """Filter, and resample to `new_rate` Hz, dropping half the filter's length at each end.

    `taps` are at `new_rate`, last whole seconds, and stop all above either Nyquist frequency.
    """
    filter_seconds = len(taps) // new_rate
    length = len(samples) * new_rate // rate - len(taps)
    block_seconds = 8 * filter_seconds
    step = block_seconds - filter_seconds
    bins = min(rate, new_rate) * block_seconds // 2 + 1
    response = scipy.fft.rfft(taps, block_seconds * new_rate)[:bins] * (new_rate / rate)
    response = response.astype(np.complex64)
    output = np.empty((-(-length // (step * new_rate)), step * new_rate), np.float32)
    for first in range(0, len(output), _BLOCKS_AT_ONCE):
        rows = output[first : first + _BLOCKS_AT_ONCE]
        needed = (len(rows) * step + filter_seconds) * rate
        stretch = samples[first * step * rate :][:needed]
        if len(stretch) < needed:
            stretch = np.concatenate([stretch, np.zeros(needed - len(stretch), np.float32)])
        blocks = sliding_window_view(stretch, block_seconds * rate)[:: step * rate]
        spectra = scipy.fft.rfft(blocks)[:, :bins] * response
        rows[:] = scipy.fft.irfft(spectra, block_seconds * new_rate)[:, len(taps) :]
    return output.reshape(-1)[:length]


def resample(samples: Floats, rate: int, new_rate: int) -> NDArray[np.float64]:
    """The same strain at `new_rate` Hz, less `RESAMPLING_SECONDS / 2` at each end."""
    if rate == new_rate:
        margin = RESAMPLING_SECONDS * rate // 2
        return samples[margin:-margin].astype(np.float64)
    nyquist = min(rate, new_rate) / 2
    frequencies = scipy.fft.rfftfreq(RESAMPLING_SECONDS * new_rate, 1 / new_rate)
    taps = design(ramp(frequencies, 0.99 * nyquist, 0.95 * nyquist))
    singles, scale = near_unity(samples)
    return np.multiply(convolve(singles, rate, taps, new_rate), scale, dtype=np.float64)
