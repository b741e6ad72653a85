"""How likely real signals make each delay, phase difference and amplitude ratio."""

from functools import lru_cache

import numpy as np

from chirpsmith.gw import detectors
from chirpsmith.gw.filters import Singles

FINE_RATE = 2048
SHARES, PHASES = 32, 32
_SLACK_SECONDS = 0.001
_SOURCES = 200_000
_TYPICAL_POWER = 56.0  # the squared network SNR near threshold, which sets the noise's blur


@lru_cache(maxsize=32)
def signal_density(pair: tuple[str, ...], log_sensitivity_ratio: float) -> Singles:
    """Shaped (delays, shares, phases), for sources uniform in volume, sky and orientation.

    The axes are the second detector's delay, at `FINE_RATE` and centred; its share of the squared
    SNR; and its phase less the first's. Noise is uniform in the last two, where the mean is 1.
    """
    rng = np.random.default_rng(0)
    longitude, polarization = rng.uniform(0, 2 * np.pi, (2, _SOURCES))
    sin_dec, face_on = rng.uniform(-1, 1, (2, _SOURCES))
    amplitudes, delays = [], []
    for name, sensitivity in zip(pair, (1.0, np.exp(log_sensitivity_ratio)), strict=True):
        plus, cross, delay = detectors.response(name, longitude, np.arcsin(sin_dec), polarization)
        amplitudes.append(sensitivity * (plus * (1 + face_on**2) / 2 - 1j * cross * face_on))
        delays.append(delay)
    first, second = amplitudes
    power = np.abs(first) ** 2 + np.abs(second) ** 2
    reach = int(np.ceil((detectors.light_travel_time(*pair) + _SLACK_SECONDS) * FINE_RATE))
    coordinates = (
        (delays[1] - delays[0]) * FINE_RATE,
        np.abs(second) ** 2 / power,
        np.angle(second / first) / (2 * np.pi) % 1,
    )
    ranges = ((-reach - 0.5, reach + 0.5), (0, 1), (0, 1))
    counts, _ = np.histogramdd(
        coordinates, (2 * reach + 1, SHARES, PHASES), ranges, weights=power**1.5
    )
    density = counts.reshape(len(counts), -1) @ _blur()
    density *= SHARES * PHASES / density.sum()
    return (density + 1e-7).reshape(counts.shape).astype(np.float32)


@lru_cache(maxsize=1)
def _blur() -> Singles:
    """The likelihood of a signal in one cell for SNRs seen in another. The cells tile a sphere."""
    height = 1 - 2 * (np.arange(SHARES)[:, None] + 0.5) / SHARES
    around = np.sqrt(1 - height**2) * np.exp(2j * np.pi * (np.arange(PHASES) + 0.5) / PHASES)
    points = np.stack(np.broadcast_arrays(around.real, around.imag, height)).reshape(3, -1)
    return np.exp(-_TYPICAL_POWER * (1 - points.T @ points) / 4).astype(np.float32)
