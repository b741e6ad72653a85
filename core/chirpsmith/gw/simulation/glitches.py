"""Glitches of four common classes, shaped in whitened strain after those seen in O3."""

from collections.abc import Callable, Mapping

import numpy as np
import scipy.fft

from chirpsmith.gw.filters import ramp
from chirpsmith.gw.psd import Psd
from chirpsmith.gw.simulation.noise import LOWEST_HZ
from chirpsmith.gw.simulation.settings import RATE
from chirpsmith.gw.simulation.transients import Transient
from chirpsmith.gw.strain import Floats

SECONDS = 6
MIN_SNR, MAX_SNR = 6.0, 1000.0
TAIL_INDEX = 1.3
"""The number of glitches louder than some SNR falls as this power of it."""

_TIMES = np.arange(SECONDS * RATE) / RATE - SECONDS / 2
_FREQUENCIES = scipy.fft.rfftfreq(len(_TIMES), 1 / RATE)


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _pulse(rng: np.random.Generator, peak_hz: float, width: float) -> Floats:
    """A pulse of one or two cycles, whose spectrum is a Gaussian in log frequency."""
    amplitude = np.exp(-0.5 * (np.log(np.maximum(_FREQUENCIES, 1) / peak_hz) / width) ** 2)
    return scipy.fft.fftshift(scipy.fft.irfft(amplitude * np.exp(2j * np.pi * rng.random())))


def _tone(rng: np.random.Generator, frequency: Floats, envelope: Floats) -> Floats:
    return envelope * np.sin(2 * np.pi * (np.cumsum(frequency) / RATE + rng.random()))


def blip(rng: np.random.Generator) -> Floats:
    return _pulse(rng, _log_uniform(rng, 70, 250), rng.uniform(0.45, 0.8))


def tomte(rng: np.random.Generator) -> Floats:
    return _pulse(rng, _log_uniform(rng, 30, 55), rng.uniform(0.3, 0.5))


def scattered_light(rng: np.random.Generator) -> Floats:
    """The top of an arch in frequency, a second or two long."""
    half_width = rng.uniform(0.5, 1.3)
    frequency = rng.uniform(20, 45) * np.cos(0.6 * _TIMES / half_width)
    return _tone(rng, frequency, ramp(np.abs(_TIMES), half_width, 0))


def whistle(rng: np.random.Generator) -> Floats:
    """A beat note that sweeps down through the band and up again."""
    half_width = _log_uniform(rng, 0.05, 0.5)
    frequency = np.abs(rng.uniform(-500, 600) + 1500 * (_TIMES / half_width) ** 2)
    return _tone(rng, frequency, ramp(frequency, 0.48 * RATE, 0.35 * RATE))


CLASSES: Mapping[str, tuple[Callable[[np.random.Generator], Floats], float]] = {
    "blip": (blip, 0.4),
    "tomte": (tomte, 0.25),
    "scattered_light": (scattered_light, 0.25),
    "whistle": (whistle, 0.1),
}
"""Each class's whitened shape, centred in `SECONDS`, and its share of all glitches."""


def draw_glitches(
    rng: np.random.Generator, psd: Psd, seconds: int, per_minute: float
) -> list[Transient]:
    """One detector's glitches over a segment, as a Poisson process."""
    shapes, shares = zip(*CLASSES.values(), strict=True)
    colour = np.sqrt(psd.at(_FREQUENCIES) * RATE / 2) * ramp(_FREQUENCIES, LOWEST_HZ, LOWEST_HZ + 3)
    taper = ramp(np.abs(_TIMES), SECONDS / 2, SECONDS / 2 - 1)
    glitches = []
    for _ in range(rng.poisson(per_minute * seconds / 60)):
        whitened = shapes[rng.choice(len(shapes), p=shares)](rng)
        snr = min(MIN_SNR * (1 + rng.pareto(TAIL_INDEX)), MAX_SNR)
        spectrum = scipy.fft.rfft(whitened * snr / np.linalg.norm(whitened)) * colour
        first = int(rng.integers(seconds * RATE)) - len(_TIMES) // 2
        glitches.append(Transient(first, (scipy.fft.irfft(spectrum) * taper).astype(np.float32)))
    return glitches
