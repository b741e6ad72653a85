"""Which injections a search's events hit, and how many false alarms a rate allows."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from chirpsmith.gw.datasets import MONTH_SECONDS
from chirpsmith.gw.strain import Floats
from chirpsmith.gw.triggers import Triggers


def nearest(targets: Floats, times: Floats) -> tuple[NDArray[np.intp], Floats]:
    """For each time, the index of the nearest of the sorted `targets`, and how far that is."""
    index = np.searchsorted((targets[:-1] + targets[1:]) / 2, times, side="right")
    return index, np.abs(targets[index] - times)


def loudest_hits(targets: Floats, events: Triggers, windows: Floats) -> Floats:
    """For each injection time, the highest statistic that hits it, or minus infinity."""
    index, offset = nearest(targets, events.time)
    hits = offset <= windows
    loudest = np.full(len(targets), -np.inf)
    np.maximum.at(loudest, index[hits], events.stat[hits])
    return loudest


def allowed_events(per_month: ArrayLike, seconds: float) -> NDArray[np.int64]:
    """How many false alarms each rate allows in `seconds`."""
    return np.floor(np.multiply(per_month, seconds / MONTH_SECONDS) + 1e-9).astype(np.int64)
