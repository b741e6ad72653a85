"""A metric. It runs outside the sandbox, and takes nothing that a program says on trust."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from chirpsmith.discovery.records import Score
from chirpsmith.errors import ProgramError


@attrs.frozen
class TourLength:
    """Minus the mean length of a tour, averaged over the sizes of map."""

    def score(self, output: Sequence[NDArray[Any]], truth: Sequence[NDArray[Any]]) -> Score:
        lengths = {}
        for tours, maps in zip(output, truth, strict=True):
            size = maps.shape[1]
            if tours.shape != maps.shape[:2] or (np.sort(tours) != np.arange(size)).any():
                raise ProgramError("A tour must visit each city once.")
            route = np.take_along_axis(maps, tours.astype(int)[..., None], axis=1)
            lengths[size] = np.linalg.norm(route - np.roll(route, 1, axis=1), axis=2).sum(axis=1)
        # The same draws for every program, which lets two of them be compared in pairs.
        rng = np.random.default_rng(0)
        redrawn = [rng.choice(each, (200, len(each))).mean(axis=1) for each in lengths.values()]
        replicates = -np.mean(redrawn, axis=0)
        means = {str(size): float(each.mean()) for size, each in lengths.items()}
        return Score(
            fitness=-np.mean(list(means.values())),
            error=replicates.std(ddof=1),
            details={"mean_length": means},
            replicates=tuple(replicates.tolist()),
        )
