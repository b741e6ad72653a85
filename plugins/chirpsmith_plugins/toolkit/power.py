"""From strain to tracks, without leaving the time domain."""

import numpy as np
from numpy.typing import ArrayLike

from chirpsmith.gw.compiling import kernel
from chirpsmith.gw.filters import Singles, hann
from chirpsmith_plugins.toolkit.grid import LIGO_DELAY, by_row, half_width, hop, pair


def band_power(strain: ArrayLike, rate: int, window: float = 0.125) -> Singles:
    """A track for each detector: its Hann spectrogram of `window` s, summed over frequency.

    Whitened noise averages 1.
    """
    # By Parseval's theorem that sum is the windowed energy, which needs no transform.
    weights = _weights(window, rate)
    return by_row(lambda row: _windowed_energy(row, weights, hop(rate)), strain)


def correlation(
    strain: ArrayLike, rate: int, window: float = 0.125, max_delay: float = LIGO_DELAY
) -> Singles:
    """One track: the size of the detectors' mean product over `window` s, at the best delay.

    It is in the units of `band_power`. Unlike power, it stays low if only one detector is loud.
    """
    if not 0 <= max_delay <= 0.1:
        raise ValueError(f"max_delay must be 0 to 0.1 s, not {max_delay}")
    first, second = pair(strain)
    step, reach = hop(rate), half_width(2 * max_delay, rate)
    shifted = np.pad(second, (reach + step, reach + step))
    products = _lagged_products(np.pad(first, step), shifted, 2 * reach + 1, step)
    return _strongest_lag(products, _weights(window, rate / step) / np.float32(step))


def _weights(window: float, rate: float) -> Singles:
    squared = hann(2 * max(half_width(window, rate), 1)) ** 2
    return squared / squared.sum()


@kernel("f4[::1](f4[::1], f4[::1], i8)")
def _windowed_energy(samples: Singles, weights: Singles, step: int) -> Singles:
    track = np.empty(len(samples) // step, np.float32)
    for frame in range(len(track)):
        first = frame * step - len(weights) // 2
        inside, inside_weights = samples[max(first, 0) :], weights[max(-first, 0) :]
        total = np.float32(0)
        for i in range(min(len(inside), len(inside_weights))):
            total += inside_weights[i] * inside[i] * inside[i]
        track[frame] = total
    return track


@kernel("f4[:, ::1](f4[::1], f4[::1], i8, i8)")
def _lagged_products(first: Singles, second: Singles, lags: int, step: int) -> Singles:
    """Shaped (lags, frames): the sum of products over the `step` samples round each frame."""
    frames = len(first) // step - 2
    sums = np.empty((lags, frames), np.float32)
    tile = 64  # frames whose products stay in cache
    products = np.empty(tile * step, np.float32)
    for start in range(0, frames, tile):
        count = min(tile, frames - start)
        ours = first[start * step + step // 2 :]
        for lag in range(lags):
            theirs = second[start * step + step // 2 + lag :]
            for i in range(count * step):
                products[i] = ours[i] * theirs[i]
            for frame in range(count):
                block = products[frame * step :]
                total = np.float32(0)
                for i in range(step):
                    total += block[i]
                sums[lag, start + frame] = total
    return sums


@kernel("f4[::1](f4[:, ::1], f4[::1])")
def _strongest_lag(sums: Singles, weights: Singles) -> Singles:
    frames, reach = sums.shape[1], len(weights) // 2
    track = np.zeros(frames, np.float32)
    padded = np.zeros(frames + len(weights), np.float32)
    for lag in range(len(sums)):
        padded[reach : reach + frames] = sums[lag]
        smoothed = np.zeros(frames, np.float32)
        for offset in range(len(weights)):
            part, weight = padded[offset:], weights[offset]
            for frame in range(frames):
                smoothed[frame] += weight * part[frame]
        for frame in range(frames):
            track[frame] = max(track[frame], abs(smoothed[frame]))
    return track
