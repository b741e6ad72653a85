"""Coincident triggers as a table of features, before they are ranked and clustered."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from chirpsmith.gw.strain import Floats
from chirpsmith.gw.triggers import Analysis, Triggers

Features = Mapping[str, NDArray[np.float32]]

CLUSTER_SECONDS = 0.5
VAR_SECONDS = 0.2


def cluster_starts(slide: NDArray[Any], time: Floats) -> NDArray[np.intp]:
    """The first row of each event, in rows that are in order of slide and then time."""
    apart = np.diff(time, prepend=-np.inf) > CLUSTER_SECONDS
    return np.flatnonzero(apart | (np.diff(slide, prepend=-1) != 0))


def best_rows(stat: Floats, starts: NDArray[np.intp]) -> NDArray[np.intp]:
    """The highest-ranked row of each cluster; of equals, the first."""
    if not len(starts):
        return starts
    peaks = np.repeat(np.maximum.reduceat(stat, starts), np.diff(starts, append=len(stat)))
    top = np.flatnonzero(stat == peaks)
    return top[np.searchsorted(top, starts)]


@attrs.frozen(eq=False)
class Coincidences:
    """One row for each template of each event, in order of slide and then time."""

    features: Features
    slide: NDArray[np.int64]
    """0 for the data as it is."""
    time: Floats
    second_time: Floats
    """GPS times in the first and second detector."""
    reported: Mapping[str, NDArray[Any]]
    """Further columns for the events file."""
    background_seconds: float
    gates: Sequence[tuple[str, float]] = ()
    facts: Mapping[str, Any] = attrs.field(factory=dict)

    def ranked(self, stat: Floats) -> Analysis:
        """Events and slid events, each from the row of its cluster that `stat` puts highest."""
        best = best_rows(stat, cluster_starts(self.slide, self.time))

        def events(rows: NDArray[np.intp], columns: Mapping[str, NDArray[Any]]) -> Triggers:
            extra = {name: column[rows] for name, column in columns.items()}
            return Triggers(self.time[rows], stat[rows], np.full(len(rows), VAR_SECONDS), extra)

        found = events(best[self.slide[best] == 0], self.reported)
        slid = events(best[self.slide[best] > 0], {"second_time": self.second_time})
        background = slid if self.background_seconds else None
        return Analysis(found, self.gates, background, self.background_seconds, self.facts, self)
