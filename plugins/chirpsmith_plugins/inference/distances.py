"""The likelihood's average over distance, and over phase where that only turns the signal.

A signal enters through its `snr`, the overlap of the data with its unit-norm waveform, and its
`horizon`, the distance in Mpc at which its optimal SNR is 1.
"""

import math
from typing import Self

import attrs
import numpy as np
from numpy.typing import NDArray
from scipy.special import i0e

from chirpsmith.gw.strain import Floats

SNR_STEP, LOWEST_SNR = 0.1, -8.0
_FAINTEST = 1e-3  # optimal SNR at the furthest distance; below it nothing changes
_TINY = 1e-300


def _log_kernel(snr: float, optimal: Floats, any_phase: bool) -> Floats:
    """The log likelihood ratio at an optimal SNR, less its greatest possible value."""
    if any_phase:
        return np.log(i0e(snr * optimal)) - (optimal - abs(snr)) ** 2 / 2
    return (min(snr, 0) ** 2 - (optimal - snr) ** 2) / 2


def _integrals(values: Floats, ends: NDArray[np.int64]) -> Floats:
    """By the trapezium rule, from each sample to its end."""
    pieces = (values[1:] + values[:-1]) / 2
    before, after = np.append(0, pieces.cumsum()), np.append(pieces[::-1].cumsum()[::-1], 0)
    # Each is a difference of running sums, taken from the side on which less cancels.
    return np.where(before[ends] < after, before[ends] - before, after - after[ends])


@attrs.frozen(eq=False)
class DistanceTable:
    limits: tuple[float, ...]
    any_phase: bool
    first: float
    step: float
    values: Floats
    """The log mean ratio less `max(snr, 0) ** 2 / 2`, by SNR and then by log horizon."""

    @classmethod
    def of(cls, limits: tuple[float, ...], any_phase: bool, loudest: float) -> Self:
        """For a prior uniform in volume between `limits`, and SNRs up to `loudest`."""
        nearest, furthest = limits
        span, top = math.log(furthest / nearest), loudest + 12
        count = math.ceil(span / min(0.01, 0.35 / top))
        step = span / count
        optimal = _FAINTEST * np.exp(step * np.arange(math.ceil(math.log(top / _FAINTEST) / step)))
        # A horizon sees the furthest distance at its own index, and each nearer one a step on.
        volumes, ends = optimal**-3.0, np.minimum(np.arange(len(optimal)) + count, len(optimal) - 1)
        whole = volumes * (1 - (nearest / furthest) ** 3) / (3 * step)
        rows = [
            _integrals(np.exp(_log_kernel(snr, optimal, any_phase)) * volumes, ends) / whole
            for snr in np.arange(LOWEST_SNR, loudest + 2 * SNR_STEP, SNR_STEP)
        ]
        first = math.log(_FAINTEST * furthest)
        return cls(limits, any_phase, first, step, np.log(np.maximum(rows, _TINY)))

    def draw(self, snr: Floats, horizon: Floats, rng: np.random.Generator) -> Floats:
        """A distance from each signal's conditional posterior."""
        low, high = np.log(self.limits)
        edges, drawn = np.linspace(low, high, int((high - low) / self.step) + 2), []
        middles = np.exp((edges[1:] + edges[:-1]) / 2)
        for overlap, reach, share in zip(snr, horizon, rng.random(len(snr)), strict=True):
            density = _log_kernel(overlap, reach / middles, self.any_phase) + 3 * np.log(middles)
            total = np.append(0, np.exp(density - density.max()).cumsum())
            drawn.append(np.interp(share * total[-1], total, edges))
        return np.exp(drawn)
