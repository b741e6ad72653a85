"""What the network sees of the data: the SNR of each template in a small bank.

That does not change with a signal's time, phase or sky position, so the network need not learn to
ignore them. Any summary leaves the weighted posterior exact; a better one only makes it efficient.
"""

import math
from typing import Any

import numpy as np
import scipy.fft
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d

from chirpsmith.gw import detectors
from chirpsmith.gw.strain import Floats
from chirpsmith.protocols import WaveformGenerator
from chirpsmith_plugins.inference import coordinates
from chirpsmith_plugins.inference.observation import Observation

_SLACK_SECONDS = 0.05  # between a signal's merger and that of a template like it


def _unit_spectra(observation: Observation, waveform: WaveformGenerator, points: Floats) -> Any:
    """Whitened for each detector, shaped (points, detectors, frequencies)."""
    plus, _ = waveform.frequency_domain(coordinates.sources_at(points), observation.frequencies)
    spectra = (plus[:, None] * observation.whitening).astype(np.complex64)
    return spectra / np.linalg.norm(spectra, axis=2, keepdims=True)


def _series(products: NDArray[Any], observation: Observation) -> NDArray[Any]:
    """Overlaps within half a second of time zero, from products with a last axis of frequency."""
    hertz = products.shape[-1] // observation.seconds
    groups = products[..., : hertz * observation.seconds].reshape(*products.shape[:-1], hertz, -1)
    return scipy.fft.ifft(
        groups @ np.ones(observation.seconds, np.complex64), observation.rate, norm="forward"
    )


def spread_templates(
    observation: Observation, waveform: WaveformGenerator, candidates: Floats, count: int
) -> Floats:
    """Of the `candidates`, each in turn is the one that matches those before it worst."""
    spectra = _unit_spectra(observation, waveform, candidates)[:, 0]
    matches, chosen = np.zeros(len(spectra)), []
    for _ in range(count):
        chosen.append(int(matches.argmin()))
        overlaps = _series(spectra * spectra[chosen[-1]].conj(), observation)
        matches = np.maximum(matches, np.abs(overlaps).max(axis=1))
    return candidates[chosen]


class Summariser:
    def __init__(
        self,
        observation: Observation,
        waveform: WaveformGenerator,
        templates: Floats,
        window: float,
    ) -> None:
        self._observation, rate = observation, observation.rate
        self._half = min(math.ceil((window + _SLACK_SECONDS) * rate), rate // 2 - 1)
        self._reach = math.ceil(detectors.light_travel_time(*observation.detectors) * rate)
        self._templates = _unit_spectra(observation, waveform, templates).conj()
        centring = np.exp(
            2j * np.pi * observation.frequencies * (observation.gps - observation.start)
        )
        self._whitening = observation.whitening * centring

    def __call__(self, strain: NDArray[Any]) -> Floats:
        """Of strain shaped (detectors, frequencies): the loudest SNR, then each one's shortfall."""
        products = self._templates * (strain * self._whitening).astype(np.complex64)
        series = _series(products, self._observation)
        sizes = np.abs(np.concatenate([series[..., -self._half :], series[..., : self._half]], -1))
        before, size, after = sizes[..., :-2], sizes[..., 1:-1], sizes[..., 2:]
        # At a peak, a parabola gives its height between the samples.
        bend = np.maximum(2 * size - before - after, 1e-9)
        peaks = size + (size >= np.maximum(before, after)) * (after - before) ** 2 / (8 * bend)
        partner = maximum_filter1d(peaks[:, 1], 2 * self._reach + 1)
        snr = np.sqrt((peaks[:, 0] ** 2 + partner**2).max(axis=1))
        return np.append(np.log(snr.max()), snr / snr.max())
