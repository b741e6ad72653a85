"""Intervals for a mean over seeds, where each seed's score also has bootstrap replicates."""

from collections.abc import Sequence

import attrs
import numpy as np
import scipy.special
from numpy.typing import NDArray

from chirpsmith.discovery.records import Score

LEVEL = 0.95
_DRAWS = 4000


@attrs.frozen
class Estimate:
    mean: float
    low: float | None
    """None with one seed, which says nothing of the scatter between searches."""
    high: float | None

    @property
    def excludes_zero(self) -> bool:
        return self.low is not None and self.high is not None and not self.low <= 0 <= self.high


def mean_fitness(scores: Sequence[Score]) -> Estimate:
    return _estimate(np.array([score.fitness for score in scores]), _deviations(scores, 0), 1)


def mean_difference(first: Sequence[Score], second: Sequence[Score], comparisons: int) -> Estimate:
    """Paired by seed and by replicate. The intervals of all `comparisons` hold together."""
    values = np.array([a.fitness - b.fitness for a, b in zip(first, second, strict=True)])
    both = _deviations([*first, *second], 1)
    return _estimate(values, both[: len(first)] - both[len(first) :], comparisons)


def _deviations(scores: Sequence[Score], stream: int) -> NDArray[np.float64]:
    """How each score moves when the test data is redrawn, shaped (scores, replicates)."""
    if len({len(score.replicates) for score in scores}) == 1 and scores[0].replicates:
        replicates = np.array([score.replicates for score in scores])
        return replicates - replicates.mean(axis=1, keepdims=True)
    # Without replicates the worst case stands in: one error for a whole arm, and none shared.
    arms = np.random.default_rng(0).standard_normal((1 + stream, _DRAWS))
    draws = np.repeat(arms, len(scores) // len(arms), axis=0)
    return draws * np.array([[score.error] for score in scores])


def _estimate(
    values: NDArray[np.float64], deviations: NDArray[np.float64], comparisons: int
) -> Estimate:
    """A bootstrap standard error over seeds and test data, times Student's t.

    With five seeds the bootstrap's own percentiles would miss the truth one time in six.
    """
    count, mean = len(values), float(values.mean())
    if count < 2:
        return Estimate(mean, None, None)
    rng = np.random.default_rng(0)
    seeds = rng.integers(count, size=(_DRAWS, count))
    unbiased = (values - mean) * np.sqrt(count / (count - 1))
    between = float(np.var(unbiased[seeds].mean(axis=1)))
    variance = between + float(np.var(deviations.mean(axis=0)))
    # Welch and Satterthwaite: only the seeds' share of the variance is poorly known.
    freedom = (count - 1) / max(between / (variance or 1), 1e-3) ** 2
    reach = float(scipy.special.stdtrit(freedom, 1 - (1 - LEVEL) / 2 / comparisons) * variance**0.5)
    return Estimate(mean, mean - reach, mean + reach)
