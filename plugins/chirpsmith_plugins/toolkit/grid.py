"""The time grid of tracks, and the shapes that the toolkit accepts."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from chirpsmith.gw.filters import Singles

TRACK_RATE = 64
MAX_WINDOW_SECONDS = 64.0
LIGO_DELAY = 0.0101
"""The longest that a wave takes between H1 and L1, in seconds."""


def singles(values: ArrayLike) -> Singles:
    """The one kind of array that the kernels are compiled for."""
    return np.require(values, np.float32, ["C", "W", "E"])


def pair(strain: ArrayLike) -> Singles:
    both = singles(strain)
    if both.ndim != 2 or len(both) != 2:
        raise ValueError(f"strain must be shaped (2, samples), not {both.shape}")
    return both


def hop(rate: float) -> int:
    """Samples of strain for each value of a track."""
    if rate <= 0 or rate % TRACK_RATE:
        raise ValueError(f"rate must be a multiple of {TRACK_RATE} Hz, not {rate}")
    return int(rate) // TRACK_RATE


def half_width(seconds: float, rate: float = TRACK_RATE) -> int:
    """How many samples a centred window reaches to each side."""
    if not 0 <= seconds <= MAX_WINDOW_SECONDS:
        raise ValueError(f"a window must last 0 to {MAX_WINDOW_SECONDS:g} s, not {seconds}")
    return round(seconds * rate / 2)


def by_row(function: Callable[[Singles], Singles], values: ArrayLike) -> Singles:
    """Apply a function of one series along the last axis."""
    array = singles(values)
    rows = [function(row) for row in array.reshape(-1, array.shape[-1])]
    return np.stack(rows).reshape(*array.shape[:-1], -1)
