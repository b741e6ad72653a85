"""FIR filtering and resampling by FFT, in single precision and in blocks that stay in cache."""

from functools import lru_cache
from typing import Any

import numpy as np
import scipy.fft
from numpy.typing import NDArray
from rocket_fft import c2r, r2c

from chirpsmith.gw.compiling import kernel
from chirpsmith.gw.strain import Floats

Singles = NDArray[np.float32]
Complexes = NDArray[np.complex64]

RESAMPLING_SECONDS = 2
_LANES = 8  # the FFT library transforms this many rows in one pass of its vector units


@lru_cache(maxsize=32)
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
    probe = np.sort(samples[:: len(samples) // 256 | 1])
    low, middle, high = map(float, probe[len(probe) * np.arange(1, 4) // 4])
    scale = high - low or 1.0
    return _rescaled(np.require(samples, np.float64, ["C", "W", "E"]), middle, 1 / scale), scale


@kernel("f4[::1](f8[::1], f8, f8)")
def _rescaled(samples: Floats, offset: float, factor: float) -> Singles:
    singles = np.empty(len(samples), np.float32)
    for i in range(len(samples)):
        singles[i] = (samples[i] - offset) * factor
    return singles


def design(response: NDArray[Any]) -> Floats:
    """Centred, tapered taps for a `response` sampled evenly from 0 Hz to the Nyquist frequency."""
    taps = scipy.fft.fftshift(scipy.fft.irfft(response))
    return taps * hann(len(taps))


def convolve(samples: Singles, rate: int, taps: Floats, new_rate: int) -> Singles:
    """Filter, and resample to `new_rate` Hz, dropping half the filter's length at each end.

    `taps` are at `new_rate`, last whole seconds, and stop all above either Nyquist frequency.
    """
    filter_seconds = len(taps) // new_rate
    block_seconds = 5 * filter_seconds
    bins = min(rate, new_rate) * block_seconds // 2 + 1
    response = scipy.fft.rfft(taps.astype(np.float32), block_seconds * new_rate)[:bins]
    response /= block_seconds * rate
    step = block_seconds - filter_seconds
    output = _overlap_save(samples, response, block_seconds, step, rate, new_rate)
    return output[: len(samples) * new_rate // rate - len(taps)]


@kernel("f4[::1](f4[::1], c8[::1], i8, i8, i8, i8)")
def _overlap_save(
    samples: Singles, response: Complexes, seconds: int, step: int, rate: int, new_rate: int
) -> Singles:
    count = -(-len(samples) // (step * rate))
    output = np.empty((count, step * new_rate), np.float32)
    blocks = np.zeros((_LANES, seconds * rate), np.float32)
    spectra = np.empty((_LANES, seconds * rate // 2 + 1), np.complex64)
    products = np.zeros((_LANES, seconds * new_rate // 2 + 1), np.complex64)
    filtered = np.empty((_LANES, seconds * new_rate), np.float32)
    axes = np.array([1])
    for first in range(0, count, _LANES):
        lanes = min(_LANES, count - first)
        for lane in range(lanes):
            source, block = samples[(first + lane) * step * rate :], blocks[lane]
            for i in range(min(len(block), len(source))):
                block[i] = source[i]
            block[len(source) :] = 0
        r2c(blocks, spectra, axes, True, 1.0, 1)
        for lane in range(lanes):
            for i in range(len(response)):
                products[lane, i] = spectra[lane, i] * response[i]
        c2r(products, filtered, axes, False, 1.0, 1)
        for lane in range(lanes):
            valid, row = filtered[lane, (seconds - step) * new_rate :], output[first + lane]
            for i in range(len(row)):
                row[i] = valid[i]
    return output.ravel()


@kernel("void(f4[::1], f4[::1], i8, i8, c8[:, ::1])")
def short_transforms(
    samples: Singles, window: Singles, step: int, first_bin: int, spectra: Complexes
) -> None:
    """Fill `spectra`, shaped (frames, bins), with the transforms of windows `step` apart."""
    rows = _LANES * max(1, 1024 // len(window))
    frames = np.zeros((rows, len(window)), np.float32)
    whole = np.empty((rows, len(window) // 2 + 1), np.complex64)
    axes = np.array([1])
    for first in range(0, len(spectra), rows):
        count = min(rows, len(spectra) - first)
        for row in range(count):
            source, frame = samples[(first + row) * step :], frames[row]
            for i in range(len(window)):
                frame[i] = source[i] * window[i]
        r2c(frames, whole, axes, True, 1.0, 1)
        for row in range(count):
            band, target = whole[row, first_bin:], spectra[first + row]
            for i in range(len(target)):
                target[i] = band[i]


def resample(samples: Floats, rate: int, new_rate: int) -> NDArray[np.float64]:
    """The same strain at `new_rate` Hz, less `RESAMPLING_SECONDS / 2` at each end."""
    if rate == new_rate:
        margin = RESAMPLING_SECONDS * rate // 2
        return samples[margin:-margin].astype(np.float64)
    nyquist = min(rate, new_rate) / 2
    frequencies = scipy.fft.rfftfreq(RESAMPLING_SECONDS * new_rate, 1 / new_rate)
    taps = design(ramp(frequencies, 0.99 * nyquist, 0.95 * nyquist))
    singles, scale = near_unity(samples)
    # Each stretch has its own offset, and without it two that are joined would meet in a step.
    offset = float(samples[0]) - float(singles[0]) * scale
    return np.multiply(convolve(singles, rate, taps, new_rate), scale, dtype=np.float64) + offset
