"""False-alarm rates from a slid background."""

import numpy as np

from chirpsmith.gw.datasets import MONTH_SECONDS
from chirpsmith.gw.triggers import Triggers

OWN_SECONDS = 1.0
"""A slid event this close to a real one, in either detector, is made of it."""
OWN_SHARE = 0.05
_EXAMINED = 1000


def with_false_alarm_rates(
    events: Triggers, background: Triggers, seconds: float, slides: float
) -> Triggers:
    """Add `far_per_month`, and `far_is_bound` where no slid event is as loud.

    A signal's own triggers, slid against noise, are no background to it. So they are left out if
    they beat it in under `OWN_SHARE` of the slides; a glitch's beat it in many, and count. An event
    that then beats the whole background is left out of every quieter event's too.
    """
    ranked = background.loudest(len(background))
    times = np.stack([ranked.time, ranked.extra.get("second_time", ranked.time)])
    sorters = np.argsort(times, axis=1)
    in_time = np.take_along_axis(times, sorters, axis=1)
    kept, reach = np.ones(len(ranked), bool), np.searchsorted(-ranked.stat, -events.stat, "right")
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
    rates = {"far_per_month": np.maximum(louder, 1) * MONTH_SECONDS / seconds}
    return Triggers.from_columns(events.columns() | rates | {"far_is_bound": louder == 0})
