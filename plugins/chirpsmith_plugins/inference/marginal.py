"""The likelihood of masses and spins, averaged over the prior of everything else.

Distance, and the phase of a dominant-mode signal, are integrated. Time, sky, polarisation and that
signal's inclination are averaged by importance sampling. That mean is noisy but unbiased, so a
Markov chain or an importance weight built on it has exactly the posterior as its target.
"""

import math
from typing import Any

import numpy as np
import pyfftw
from numpy.typing import NDArray

from chirpsmith.errors import DataError
from chirpsmith.gw import detectors
from chirpsmith.gw.sources import Table
from chirpsmith.gw.strain import Floats
from chirpsmith.protocols import WaveformGenerator
from chirpsmith_plugins.inference import extrinsic, kernels
from chirpsmith_plugins.inference.distances import DistanceTable
from chirpsmith_plugins.inference.likelihood import batches
from chirpsmith_plugins.inference.observation import Observation
from chirpsmith_plugins.inference.prior import Prior

FEWEST_DRAWS, MOST_DRAWS = 128, 32_768
_EARTH_SECONDS = 0.0225  # light's time across the Earth's radius, and a little
_ENOUGH_SCATTER = 0.5  # of the log likelihood; more makes chains stick
_OVERSAMPLING = 2
_LOUDEST_SNR = 200


def phase_turns(waveform: WaveformGenerator, prior: Prior) -> float:
    """How far a radian of `coa_phase` turns a waveform; 0 if it does more than turn it."""
    lighter = prior.masses[0]
    heavier = min(prior.masses[1], lighter * min(prior.max_mass_ratio, 3))
    source: Any = {
        "mass1": heavier,
        "mass2": lighter,
        "inclination": [0, 1.0],
        "coa_phase": [0, 0.4],
    }
    hertz = np.arange(math.ceil(waveform.domain.f_lower), 512.0)
    plus, cross = waveform.frequency_domain(source, hertz)
    pattern = np.array([[(1 + math.cos(1) ** 2) / 2], [-1j * math.cos(1)]])
    for turns in (2.0, -2.0):
        expected = plus[0] * np.exp(0.4j * turns) * pattern
        if np.allclose([plus[1], cross[1]], expected, 1e-4, 1e-6 * abs(plus[0]).max()):
            return turns
    return 0.0


class Overlaps:
    """Waveforms against the data, at every time that the prior allows."""

    def __init__(self, observation: Observation, window: float, bases: int) -> None:
        self.rate = _OVERSAMPLING * observation.rate
        self._half = math.ceil((window + _EARTH_SECONDS) * self.rate) + extrinsic.SPLINE_ORDER
        hertz, self._weights = observation.frequencies, observation.whitening**2
        first = observation.gps - observation.start - self._half / self.rate
        # Dividing out the spline's response makes the transform's output its coefficients.
        shift = (
            np.exp(2j * np.pi * hertz * first)
            / np.sinc(hertz / self.rate) ** extrinsic.SPLINE_ORDER
        )
        self._data = observation.strain * self._weights * shift
        self._first_bin, shape = observation.first_bin, (2, bases, self.rate * observation.seconds)
        arrays = (pyfftw.zeros_aligned(shape, np.complex64) for _ in "io")
        self._plan = pyfftw.FFTW(*arrays, direction="FFTW_BACKWARD", flags=["FFTW_ESTIMATE"])

    def __call__(self, spectra: NDArray[Any]) -> tuple[NDArray[Any], Floats]:
        """The `series` and `grams` of `extrinsic.extrinsic_means`, from (sources, bases, bins)."""
        count, bases, _ = spectra.shape
        series = np.empty((count, 2, bases, 2 * self._half + 1), np.complex64)
        grams, plan = np.empty((count, 2, bases, bases)), self._plan
        for row, source in enumerate(np.ascontiguousarray(spectra)):
            kernels.correlate(
                source, self._data, self._weights, self._first_bin, plan.input_array, grams[row]
            )
            plan.execute()
            series[row] = plan.output_array[..., : series.shape[-1]]
        return series, grams


class MarginalLikelihood:
    """Sources have masses and aligned spins; unless `turns`, `inclination` and `coa_phase` too."""

    def __init__(self, observation: Observation, waveform: WaveformGenerator, prior: Prior) -> None:
        self.observation, self.waveform, self.prior = observation, waveform, prior
        self.turns, self.draws = phase_turns(waveform, prior), FEWEST_DRAWS
        self._overlaps = Overlaps(observation, prior.time_window, 1 if self.turns else 2)
        tensors, places = zip(*map(detectors.geometry, observation.detectors), strict=True)
        line, rate = places[1] - places[0], self._overlaps.rate
        axes = np.linalg.svd(line[None])[2]
        axes[0] = line / np.linalg.norm(line)
        self._geometry = np.array([*tensors, axes], np.float64)
        self._timing = rate * np.array([np.linalg.norm(line), prior.time_window, *places[0]])
        # No signal can have more SNR than the data have power beyond that of noise.
        white = abs(observation.strain * observation.whitening) ** 2
        loudest = math.sqrt(max(white.sum() - 2 * white.size, 0) + 10 * white.size**0.5) + 5
        if loudest > _LOUDEST_SNR:
            raise DataError(
                f"The strain holds the power of an SNR of {loudest:.0f}, and the limit is "
                f"{_LOUDEST_SNR}. For a glitch, lower inference.conditioning.gate_sigma."
            )
        self._table = DistanceTable.of(prior.distance, bool(self.turns), loudest)

    def __reduce__(self) -> tuple[Any, ...]:  # an FFT plan cannot be sent to another process
        return type(self), (self.observation, self.waveform, self.prior), {"draws": self.draws}

    def __call__(self, sources: Table, rng: np.random.Generator) -> Floats:
        """Shaped (sources, 1 + DRAWN): the log ratio, and a draw from the averaged parameters."""
        hertz, table = self.observation.frequencies, self._table
        found = np.empty((len(sources["mass1"]), 1 + len(extrinsic.DRAWN)))
        for part, batch in batches(sources, max(len(hertz), self.draws)):
            plus, cross = self.waveform.frequency_domain(batch, hertz)
            overlaps = self._overlaps(plus[:, None] if self.turns else np.stack([plus, cross], 1))
            randoms = np.empty((len(plus), 8, self.draws), np.float32)
            randoms[:, :6] = rng.random((len(plus), 6, self.draws), np.float32)
            angles = 2 * np.pi * randoms[:, 4:6]
            randoms[:, 4::2], randoms[:, 5::2] = np.cos(angles), np.sin(angles)
            lookup = table.values, np.array([table.first, table.step])
            found[part] = extrinsic.extrinsic_means(
                *overlaps, randoms, self._geometry, self._timing, *lookup
            )
        return found

    def steady(self, sources: Table, rng: np.random.Generator) -> None:
        """Take as many draws as keep the estimate's scatter small at these likely `sources`."""
        self.draws = FEWEST_DRAWS
        while self.draws < MOST_DRAWS:
            first, second = (np.maximum(self(sources, rng)[:, 0], -1e9) for _ in "12")
            if (first - second).std() < _ENOUGH_SCATTER * 2**0.5:
                return
            self.draws *= 2

    @staticmethod
    def drawn(found: Floats) -> Table:
        return dict(zip(extrinsic.DRAWN, found[:, 1:].T, strict=True))

    def completed(self, sources: Table, found: Floats, rng: np.random.Generator) -> Table:
        """`sources` with every other parameter, given what a call `found` for them."""
        drawn, gps = self.drawn(found), self.observation.gps
        merger = gps + drawn["time"] / self._overlaps.rate
        distance = self._table.draw(drawn["snr"], drawn["horizon"], rng)
        table = sources | {
            "distance": distance,
            "ra": (drawn["longitude"] + detectors.sidereal_angle_near(gps, merger)) % (2 * np.pi),
            "dec": drawn["dec"],
            "polarization": drawn["polarization"] % np.pi,
            "tc": merger,
        }
        if self.turns:
            angle = rng.vonmises(drawn["angle"], drawn["snr"] * drawn["horizon"] / distance)
            phase = angle / self.turns + np.pi * rng.integers(2, size=len(angle))
            table |= {"inclination": np.arccos(drawn["face_on"]), "coa_phase": phase % (2 * np.pi)}
        return table
