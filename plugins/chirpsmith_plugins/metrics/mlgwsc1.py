"""The `mlgwsc1` metric."""

from typing import ClassVar

import numpy as np
from attrs import field, frozen
from numpy.typing import NDArray

from chirpsmith.config import doc
from chirpsmith.discovery.records import Score
from chirpsmith.errors import DataError, ProgramError
from chirpsmith.gw import matching
from chirpsmith.gw.datasets import MONTH_SECONDS, Findings, Truth
from chirpsmith.gw.strain import Floats
from chirpsmith_plugins.metrics import units

_AREA_POINTS = 200


@frozen
class MLGWSC1:
    """The challenge's own score, for comparison with published tables.

    It can be earned without detecting anything, so do not optimise it. Fitness is the Evo-MCTS
    paper's: the area under distance against log10 of the false-alarm rate, from 4 to 1000 a month
    or as much of that as the background reaches.
    """

    needs_challenge_data: ClassVar[bool] = True

    far: tuple[float, ...] = field(
        default=(),
        validator=units.positive_rates,
        metadata=doc("The false alarms a month at which to give distances."),
    )

    def curve(self, output: Findings, truth: Truth) -> dict[str, Floats]:
        """The challenge script's arrays, under its names: one value for each background event."""
        if output.background is None or truth.injections.weighted:
            raise DataError(
                "The mlgwsc1 metric needs a background and the challenge's population; "
                "importance-weighted injections need the sensitivity metric."
            )
        thresholds = np.sort(output.background.stat)
        volume, error = self._volumes(output, truth, thresholds)
        return {
            "far": np.arange(len(thresholds))[::-1] / output.background_seconds,
            "sensitive-distance": units.radius(volume),
            "sensitive-volume": volume,
            "sensitive-volume-error": error,
        }

    def score(self, output: Findings, truth: Truth) -> Score:
        curve = self.curve(output, truth)
        if not len(curve["far"]):
            raise ProgramError("The challenge's score needs at least one background event.")
        seconds = output.background_seconds
        volume, spread = curve["sensitive-volume"][::-1], curve["sensitive-volume-error"][::-1]
        distance = units.radius(volume)
        error = (units.radius(volume + spread) - units.radius(volume - spread)) / 2

        def at(rates: Floats) -> NDArray[np.int64]:
            return np.minimum(matching.allowed_events(rates, seconds), len(volume) - 1)

        low = max(units.PAPER_RANGE[0], MONTH_SECONDS / seconds)
        high = units.PAPER_RANGE[1] if low < units.PAPER_RANGE[1] else 10 * low
        grid, decades = at(np.geomspace(low, high, _AREA_POINTS)), np.log10(high / low)
        rates = units.rates_to_report(self.far, seconds, high)
        rows = at(np.array(rates))
        return Score(
            distance[grid].mean() * decades,
            error[grid].mean() * decades,
            unit="Mpc x decades",
            details={
                "far_range_per_month": [low, high],
                "far_per_month": rates,
                "distance_mpc": units.reachable(distance[rows], rates, seconds),
                "distance_error_mpc": units.reachable(error[rows], rates, seconds),
                "largest_var": float(output.foreground.var.max(initial=0)),
            },
        )

    def _volumes(self, output: Findings, truth: Truth, thresholds: Floats) -> tuple[Floats, Floats]:
        injections = truth.scored()
        hits = matching.loudest_hits(injections.times, output.foreground, output.foreground.var)
        order = np.argsort(-hits)
        found = np.searchsorted(-hits[order], -thresholds)
        weights = injections.volumes()[order]
        first, second = (np.append(0, np.cumsum(weights**power))[found] for power in (1, 2))
        # The script's error is binomial, over as many injections as a uniform draw would need.
        equivalent = np.sum(weights.max() / weights)
        variance = np.maximum(second - first**2 / equivalent, 0)
        return first / len(weights), np.sqrt(variance) / len(weights)
