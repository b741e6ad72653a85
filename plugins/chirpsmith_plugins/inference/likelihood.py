"""The Gaussian-noise likelihood of a batch of sources, at given values of every parameter."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from chirpsmith.gw import detectors
from chirpsmith.gw.sources import Table
from chirpsmith.gw.strain import Floats
from chirpsmith.protocols import WaveformGenerator
from chirpsmith_plugins.inference import kernels
from chirpsmith_plugins.inference.observation import Observation

PLACEMENT = ("ra", "dec", "polarization", "tc")
_BINS_AT_ONCE = 40_000  # so that waveforms are still in the cache when they are used


def batches(table: Table, bins: int) -> Iterator[tuple[slice, Table]]:
    """A table's rows, a few at a time."""
    size = max(_BINS_AT_ONCE // bins, 1)
    for first in range(0, len(table["mass1"]), size):
        part = slice(first, first + size)
        yield part, {name: column[part] for name, column in table.items()}


class Likelihood:
    """Sources have a waveform's parameters and those of `PLACEMENT`, with `tc` a GPS time."""

    def __init__(self, observation: Observation, waveform: WaveformGenerator) -> None:
        self.observation, self.waveform = observation, waveform
        self._weights = observation.whitening**2
        weighted = observation.strain * self._weights
        self._data = np.ascontiguousarray(np.stack([weighted.real, weighted.imag], axis=1))

    def log_ratio(self, sources: Mapping[str, ArrayLike]) -> Floats:
        """The log likelihood of each source, less that of noise alone."""
        (table, responses), hertz = self._split(sources), self.observation.frequencies
        ratios, grid = np.empty(len(table["mass1"])), (hertz[0], 1 / self.observation.seconds)
        for part, batch in batches(table, len(hertz)):
            plus, cross = map(np.ascontiguousarray, self.waveform.frequency_domain(batch, hertz))
            seen = np.ascontiguousarray(responses[:, part])
            ratios[part] = kernels.log_ratios(plus, cross, seen, self._data, self._weights, *grid)
        return ratios

    def signals(self, sources: Mapping[str, ArrayLike]) -> NDArray[np.complex128]:
        """What each detector records of each source, shaped (sources, detectors, frequencies)."""
        (table, responses), hertz = self._split(sources), self.observation.frequencies
        plus, cross = self.waveform.frequency_domain(table, hertz)
        f_plus, f_cross, time = responses.T[..., None]
        return (f_plus * plus[:, None] + f_cross * cross[:, None]) * np.exp(
            -2j * np.pi * hertz * time
        )

    def _split(self, sources: Mapping[str, ArrayLike]) -> tuple[Table, NDArray[Any]]:
        """The waveform's parameters, and (detectors, sources, 3): antenna factors and arrival."""
        columns = np.broadcast_arrays(*(np.asarray(v, float).ravel() for v in sources.values()))
        table, observation = dict(zip(sources, columns, strict=True)), self.observation
        ra, dec, polarization, merger = (table.pop(name) for name in PLACEMENT)
        sky = (ra - detectors.sidereal_angle_near(observation.gps, merger), dec, polarization)
        responses = np.array([detectors.response(name, *sky) for name in observation.detectors])
        responses[:, 2] += merger - observation.start
        return table, responses.swapaxes(1, 2)
