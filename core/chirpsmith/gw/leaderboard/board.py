"""The leaderboard's figures."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from chirpsmith.gw.leaderboard.costs import Cost


@attrs.frozen
class Entry:
    name: str
    distances: Mapping[float, tuple[float, float]]
    """By false alarms a month, rising: the sensitive distance and its error, in Mpc."""
    cost: Cost


@attrs.frozen
class Leaderboard:
    entries: Sequence[Entry]
    """Best first, at the lowest of `rates` that all reach."""
    failures: Mapping[str, str]
    """The pipelines that have no score, and why."""
    rates: Sequence[float]
    """The table's false alarms a month."""
    unit: str
    hours: float
    published: Mapping[str, Mapping[float, int]]
    """MLGWSC-1's distances in Mpc, which are from the challenge's data and not from this."""
    published_set: int

    def as_json(self) -> dict[str, Any]:
        def row(entry: Entry) -> dict[str, Any]:
            values = [entry.distances.get(rate, (None, None)) for rate in self.rates]
            return {
                "distance_mpc": [value for value, _ in values],
                "distance_error_mpc": [error for _, error in values],
                **attrs.asdict(entry.cost),
            }

        return {
            "far_per_month": list(self.rates),
            "unit": self.unit,
            "hours": self.hours,
            "pipelines": {entry.name: row(entry) for entry in self.entries},
            "failures": dict(self.failures),
            "published_on_other_data": {
                name: {"set": self.published_set, "distance_mpc": list(map(known.get, self.rates))}
                for name, known in self.published.items()
            },
        }
