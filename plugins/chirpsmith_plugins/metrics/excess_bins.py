"""The `excess-bins` metric."""

from collections.abc import Sequence

import numpy as np
from attrs import field, frozen

from chirpsmith.config import doc, within
from chirpsmith.discovery.records import Score


@frozen
class ExcessBins:
    """Minus the percentage of bins used beyond the lower bound, averaged over kinds of stream."""

    resamples: int = field(
        default=200, validator=within(20, 10_000), metadata=doc("Bootstrap draws, for the errors.")
    )

    def score(self, output: Sequence[int], truth: Sequence[tuple[str, int]]) -> Score:
        """`output` has the bins that each packing used, and `truth` its group and lower bound."""
        groups, bounds = map(np.array, zip(*truth, strict=True))
        used, rng = np.array(output), np.random.default_rng(0)
        excess, redrawn = {}, []
        for group in dict.fromkeys(groups.tolist()):
            rows = np.flatnonzero(groups == group)
            draws = np.vstack([rows, rng.choice(rows, (self.resamples, len(rows)))])
            percent = 100 * (used[draws].sum(axis=1) / bounds[draws].sum(axis=1) - 1)
            excess[group] = float(percent[0])
            redrawn.append(percent[1:])
        replicates = -np.mean(redrawn, axis=0)
        listed = "; ".join(f"{group}: {value:.2f}%" for group, value in excess.items())
        return Score(
            fitness=-np.mean(list(excess.values())),
            error=np.ptp(replicates) and replicates.std(ddof=1),
            unit="-% excess bins",
            details={"excess_percent": excess},
            feedback=f"Excess bins: {listed}.",
            replicates=tuple(replicates.tolist()),
        )
