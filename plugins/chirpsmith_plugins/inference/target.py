"""The posterior as samplers see it, and what they hand back."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from chirpsmith.gw.strain import Floats
from chirpsmith_plugins.inference import coordinates
from chirpsmith_plugins.inference.extrinsic import DRAWN
from chirpsmith_plugins.inference.marginal import MarginalLikelihood

_IMPOSSIBLE = -1e9  # for a mean whose every draw missed; samplers cannot leave minus infinity


@attrs.define
class Target:
    """Gives rows of the log posterior, followed by what the likelihood found."""

    likelihood: MarginalLikelihood
    rng: np.random.Generator
    calls: int = 0

    @property
    def dimensions(self) -> int:
        return coordinates.INTRINSIC if self.likelihood.turns else len(coordinates.NAMES)

    def __call__(self, points: Floats) -> Floats:
        rows = np.zeros((len(points), 2 + len(DRAWN)))
        rows[:, 0] = coordinates.log_prior(self.likelihood.prior, points)
        inside = np.isfinite(rows[:, 0])
        rows[inside, 1:] = self.likelihood(coordinates.sources_at(points[inside]), self.rng)
        rows[:, 1] = np.maximum(rows[:, 1], _IMPOSSIBLE)
        rows[:, 0] += rows[:, 1]
        self.calls += int(inside.sum())
        return rows


@attrs.frozen(eq=False)
class Sampled:
    """Equally weighted points, each with what the likelihood `found` there."""

    points: Floats
    found: Floats
    diagnostics: Mapping[str, Any]
    faults: Sequence[str]
    """Why these samples cannot be trusted, if so."""


def effective_size(log_weights: Floats) -> float:
    weights = np.exp(log_weights - log_weights.max())
    return float(weights.sum() ** 2 / (weights @ weights))


def resample(log_weights: Floats, count: int, rng: np.random.Generator) -> Any:
    """Rows in proportion to their weights, with as few repeats as can be, in random order."""
    totals = np.exp(log_weights - log_weights.max()).cumsum()
    marks = (np.arange(count) + rng.random()) / count * totals[-1]
    return rng.permutation(np.searchsorted(totals, marks))
