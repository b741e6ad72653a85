"""Training data: signals from the waveform plugin, in Gaussian noise."""

from functools import partial

import attrs
import numpy as np

from chirpsmith.gw import detectors
from chirpsmith.gw.sources import Table
from chirpsmith.gw.strain import Floats
from chirpsmith.parallel import parallel_map
from chirpsmith.protocols import WaveformGenerator
from chirpsmith_plugins.inference import coordinates
from chirpsmith_plugins.inference.likelihood import Likelihood
from chirpsmith_plugins.inference.neural.summary import Summariser
from chirpsmith_plugins.inference.observation import Observation
from chirpsmith_plugins.inference.prior import Prior
from chirpsmith_plugins.inference.target import resample

_AT_ONCE, _A_JOB = 50, 1000
_POOL = 20  # orientations drawn for each one kept
_RESHAPING = {20: (-1.5, 3.5), 35: (-1, 2.5), 60: (-0.7, 1.2), 150: (-0.5, 0.5), 480: (-0.7, 0.7)}
"""At each frequency, the range of the log of a factor on O3-like noise power."""


def _reshaped(observation: Observation, rng: np.random.Generator) -> Observation:
    knots, hertz = np.log(list(_RESHAPING)), np.log(observation.frequencies)
    low, high = np.transpose(list(_RESHAPING.values()))
    # The detectors of one run are alike, and so are neighbouring frequencies.
    shares = 0.6 * rng.random() + 0.4 * rng.random((2, len(knots)))
    factors = np.exp([np.interp(hertz, knots, low + share * (high - low)) for share in shares])
    return attrs.evolve(observation, psd=observation.psd * factors)


@attrs.frozen(eq=False)
class Simulator:
    observation: Observation
    """Gives the noise's PSD. Its strain is not used."""
    waveform: WaveformGenerator
    prior: Prior
    snr: tuple[float, ...]
    """Network SNRs are log-uniform in this range, since the prior's are mostly too low to see."""
    templates: Floats
    any_noise: bool
    """Whether each job reshapes the PSD at random, so that one network serves many events."""

    def _placements(self, count: int, rng: np.random.Generator) -> Table:
        """Orientations as often as they are seen at a given SNR."""
        longitude, polarization, phase = rng.uniform(0, 2 * np.pi, (3, _POOL * count))
        sine, face_on, when = rng.uniform(-1, 1, (3, _POOL * count))
        sky, gps = (longitude, np.arcsin(sine), polarization), self.observation.gps
        responses = (detectors.response(name, *sky) for name in self.observation.detectors)
        power = sum((p * (1 + face_on**2) / 2) ** 2 + (c * face_on) ** 2 for p, c, _ in responses)
        pool = {"ra": longitude + detectors.sidereal_angle(np.array([gps])), "dec": sky[1]}
        pool |= {
            "polarization": polarization,
            "coa_phase": phase,
            "inclination": np.arccos(face_on),
        }
        pool["tc"] = gps + self.prior.time_window * when
        rows = resample(1.5 * np.log(power), count, rng)
        return {name: column[rows] for name, column in pool.items()}

    def _some(self, job: tuple[int, np.random.Generator]) -> Floats:
        count, rng = job
        observation = _reshaped(self.observation, rng) if self.any_noise else self.observation
        likelihood = Likelihood(observation, self.waveform)
        summarise = Summariser(observation, self.waveform, self.templates, self.prior.time_window)
        points, summaries = coordinates.draw(self.prior, count, coordinates.INTRINSIC, rng), []
        for some in np.array_split(points, -(-count // _AT_ONCE)):
            sources = coordinates.sources_at(some) | self._placements(len(some), rng)
            for signal in likelihood.signals(sources):
                loudness = np.exp(rng.uniform(*np.log(self.snr)))
                signal *= loudness / np.linalg.norm(signal * observation.whitening)
                summaries.append(summarise(signal + observation.with_noise(rng).strain))
        return np.hstack([points, summaries])

    def run(self, count: int, rng: np.random.Generator, workers: int) -> tuple[Floats, Floats]:
        """Points of the prior, and the summary of each one's simulated data."""
        step = _AT_ONCE if self.any_noise else _A_JOB
        sizes = [min(step, count - done) for done in range(0, count, step)]
        jobs = list(zip(sizes, rng.spawn(len(sizes)), strict=True))
        table = np.vstack(parallel_map(partial(Simulator._some, self), jobs, workers, "Simulating"))
        return table[:, : coordinates.INTRINSIC], table[:, coordinates.INTRINSIC :]
