"""False-alarm rates from a slid background."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from chirpsmith.gw.datasets import MONTH_SECONDS
from chirpsmith.gw.strain import Floats
from chirpsmith.gw.triggers import Triggers

OWN_SECONDS = 1.0
"""A slid event this close to a real one, in either detector, is made of it."""
OWN_SHARE = 0.05
_EXAMINED = 1000


class Standings(NamedTuple):
    louder: Floats
    """For each event, how many slid events count as at least as loud."""
    kept: NDArray[np.bool_]
    """For each slid event, false if it is made of an event that beats the whole background."""

    def rate_columns(self, seconds: float) -> dict[str, NDArray[np.generic]]:
        rates = np.maximum(self.louder, 1) * MONTH_SECONDS / seconds
        return {"far_per_month": rates, "far_is_bound": self.louder == 0}


def slid_times(background: Triggers) -> Floats:
    """Shaped (2, events): the GPS time in each detector."""
    return np.stack([background.time, background.extra.get("second_time", background.time)])


def standings(events: Triggers, background: Triggers, slides: float) -> Standings:
    """Where each event stands in the background.

    A signal's own triggers, slid against noise, are no background to it. So they are left out if
    they beat it in under `OWN_SHARE` of the slides; a glitch's beat it in many, and count. An event
    that then beats the whole background is left out of every quieter event's too.
    """
    by_rank = np.argsort(-background.stat, kind="stable")
    times, slid_stat = slid_times(background)[:, by_rank], background.stat[by_rank]
    sorters = np.argsort(times, axis=1)
    in_time = np.take_along_axis(times, sorters, axis=1)
    kept, reach = np.ones(len(by_rank), bool), np.searchsorted(-slid_stat, -events.stat, "right")
    order, louder = np.argsort(-events.stat, kind="stable"), np.zeros(len(events))
    for row in order[:_EXAMINED]:
        window = events.time[row] + np.array([-OWN_SECONDS, OWN_SECONDS])
        pairs = zip(sorters, in_time, strict=True)
        own = np.union1d(*(rows[slice(*np.searchsorted(t, window))] for rows, t in pairs))
        own_louder = np.count_nonzero(kept[own[own < reach[row]]])
        louder[row] = np.count_nonzero(kept[: reach[row]])
        louder[row] -= own_louder * (own_louder < OWN_SHARE * slides)
        kept[own] &= louder[row] > 0
    louder[order[_EXAMINED:]] = np.append(0, np.cumsum(kept))[reach[order[_EXAMINED:]]]
    return Standings(louder, kept[np.argsort(by_rank)])
