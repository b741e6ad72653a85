"""From strain to strain."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.fft
from numpy.typing import ArrayLike, NDArray

from chirpsmith.gw import filters
from chirpsmith.gw.conditioning import Conditioning
from chirpsmith.gw.filters import Singles
from chirpsmith.gw.sources import chirp_time
from chirpsmith.gw.strain import Floats
from chirpsmith_plugins.toolkit.grid import by_row, singles

_LONGEST_CHIRP_SECONDS = 2


def sample_rate(times: Floats) -> int:
    """The sample rate of `times`, in Hz."""
    return round((len(times) - 1) / float(times[-1] - times[0]))


def whiten(strain: Floats, rate: int) -> Singles:
    """Raw strain, whitened from 20 to 480 Hz to a variance of 1. The spoiled 2 s ends are zero."""
    conditioning = Conditioning(rate=rate)  # type: ignore[arg-type]
    rows = [conditioning.whiten_samples(row, rate)[0] for row in np.atleast_2d(strain)]
    margin = conditioning.chunking.margin * rate
    return np.pad(rows, [(0, 0), (margin, margin)]).reshape(np.shape(strain))


def bandpass(strain: ArrayLike, rate: int, low: float, high: float) -> Singles:
    """Whitened strain within `low` to `high` Hz, with soft edges, again of variance near 1."""
    if not 0 < low < high:
        raise ValueError(f"the band must have 0 < low < high, not {low} to {high} Hz")

    def response(f: Floats) -> Floats:
        gain = filters.ramp(f, low / 1.3, low * 1.3) * filters.ramp(f, high * 1.5, high / 1.5)
        noise = (f >= Conditioning().low) & (f <= Conditioning().high)
        if not gain[noise].any():
            raise ValueError(f"whitened strain has nothing between {low} and {high} Hz")
        return gain / np.sqrt(np.mean(gain[noise] ** 2))

    return _filtered(strain, rate, 1, lambda f: filters.design(response(f)))


def dechirp(strain: ArrayLike, rate: int, chirp_mass: float) -> Singles:
    """Delay each frequency so that an inspiral of `chirp_mass` solar masses becomes one pulse.

    The pulse lies at the merger. Noise is unchanged, and a blip is smeared out.
    """
    if chirp_mass <= 0:
        raise ValueError(f"chirp_mass must be positive, not {chirp_mass}")

    def taps(f: Floats) -> Floats:
        delay = chirp_time(chirp_mass, 1.0) * np.maximum(f, 1.0) ** (-8 / 3)
        fits = filters.ramp(delay, _LONGEST_CHIRP_SECONDS, 0.8 * _LONGEST_CHIRP_SECONDS)
        return scipy.fft.fftshift(scipy.fft.irfft(fits * np.exp(1.2j * np.pi * f * delay)))

    return _filtered(strain, rate, 2 * _LONGEST_CHIRP_SECONDS, taps)


def _filtered(
    strain: ArrayLike, rate: float, seconds: int, design: Callable[[Floats], NDArray[Any]]
) -> Singles:
    rate = round(rate)
    taps = design(scipy.fft.rfftfreq(seconds * rate, 1 / rate))
    return by_row(
        lambda row: filters.convolve(np.pad(row, len(taps) // 2), rate, taps, rate), singles(strain)
    )
