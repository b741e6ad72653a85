"""From a track to triggers."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from chirpsmith.gw.compiling import kernel
from chirpsmith.gw.strain import Floats
from chirpsmith_plugins.toolkit.grid import TRACK_RATE, half_width

Doubles = NDArray[np.float64]


def find_triggers(
    stat: ArrayLike,
    times: Floats,
    threshold: float = -np.inf,
    prominence: float = 0.0,
    separation: float = 0.5,
    var: float = 0.2,
) -> tuple[Doubles, Doubles, Doubles]:
    """(peak_times, peak_heights, peak_deltat) of one track's peaks above `threshold`.

    A peak is the highest value within `separation` s, and stands `prominence` above the lowest
    on each side in that time. `var` is the timing half-width to report, in seconds.
    """
    track = np.array(stat, np.float64)
    if track.ndim != 1:
        raise ValueError(f"stat must be one track, not an array of shape {track.shape}")
    if not np.isfinite(track).all():
        raise ValueError("stat holds NaN or infinity")
    peaks = _peaks(track, threshold, prominence, max(half_width(2 * separation), 1))
    return np.float64(times[0]) + peaks / TRACK_RATE, track[peaks], np.full(len(peaks), float(var))


@kernel("i8[::1](f8[::1], f8, f8, i8)")
def _peaks(track: Doubles, threshold: float, prominence: float, reach: int) -> NDArray[Any]:
    found = np.empty(len(track) // 2, np.int64)
    count, index = 0, 1
    while index < len(track) - 1:
        height = track[index]
        after, end = index + 1, min(index + reach + 1, len(track))
        while after < end and track[after] <= height:
            after += 1
        # All that was passed over is no higher than a value within reach, so is no peak.
        if after == end and height > threshold:
            before = track[max(index - reach, 0) : index]
            base = max(before.min(), track[index + 1 : end].min())
            if before.max() < height and height - base >= prominence:
                found[count] = index
                count += 1
        index = after
    return found[:count]
