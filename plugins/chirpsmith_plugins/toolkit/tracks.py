"""From tracks to tracks."""

import numpy as np
import scipy.ndimage
from numpy.typing import ArrayLike

from chirpsmith.gw.filters import Singles, hann
from chirpsmith_plugins.toolkit.grid import TRACK_RATE, by_row, half_width, singles

_MAD_TO_SIGMA = 1.4826


def smoothing_weights(seconds: float) -> Singles:
    weights = hann(2 * half_width(seconds) + 2)[1:]
    return weights / weights.sum()


def smooth(track: ArrayLike, seconds: float = 0.1) -> Singles:
    """The Hann-weighted mean over `seconds`."""
    return scipy.ndimage.correlate1d(singles(track), smoothing_weights(seconds))


def running_max(track: ArrayLike, seconds: float = 0.1) -> Singles:
    """The largest value within `seconds / 2` on either side."""
    return scipy.ndimage.maximum_filter1d(singles(track), 2 * half_width(seconds) + 1)


def detrend(track: ArrayLike, seconds: float = 4.0) -> Singles:
    """Less the running median over `seconds`, which removes drifts and long glitches."""
    size = 2 * half_width(seconds) + 1
    return by_row(lambda row: row - scipy.ndimage.median_filter(row, size), track)


def robust_zscore(track: ArrayLike) -> Singles:
    """In standard deviations above the median, both taken robustly (median and MAD)."""
    centred = singles(track) - np.median(singles(track), axis=-1, keepdims=True)
    spread = _MAD_TO_SIGMA * np.median(np.abs(centred), axis=-1, keepdims=True)
    return centred / np.where(spread > 0, spread, np.float32(1))


def ricker(track: ArrayLike, width: float = 0.05) -> Singles:
    """The Ricker-wavelet response: high on a peak some `width` s wide, 0 on a level or a slope."""
    reach = max(half_width(8 * width), 1)
    scaled = np.arange(-reach, reach + 1) / max(width * TRACK_RATE, 0.5)
    wavelet = (1 - scaled**2) * np.exp(-(scaled**2) / 2)
    wavelet -= wavelet.mean()
    return scipy.ndimage.correlate1d(singles(track), wavelet / wavelet[wavelet > 0].sum())
