"""The strain around one event, as spectra with their noise."""

import math
from collections.abc import Iterable
from typing import Any, Self

import attrs
import numpy as np
import scipy.fft
from numpy.typing import NDArray

from chirpsmith import hooks
from chirpsmith.errors import DataError
from chirpsmith.files import PathLike
from chirpsmith.gw import filters, spans
from chirpsmith.gw.conditioning import Conditioning, Whitened
from chirpsmith.gw.psd import Psd
from chirpsmith.gw.reading import read_strain
from chirpsmith.gw.strain import Floats, Series
from chirpsmith.gw.strain_settings import StrainSettings

SHORTEST_SECONDS = 4
AFTER_SECONDS = 1
"""How much of an observation follows the event."""
_NOISE_SECONDS = 64  # on each side of the event


@attrs.frozen(eq=False)
class Observation:
    """`seconds` of two detectors' strain, which end about `AFTER_SECONDS` after GPS time `gps`."""

    detectors: tuple[str, ...]
    gps: float
    start: float
    seconds: int
    rate: int
    frequencies: Floats
    """The band's bins, in Hz."""
    strain: NDArray[np.complex128]
    psd: Floats
    """Both in 1/Hz, shaped (2, frequencies)."""

    @property
    def first_bin(self) -> int:
        return round(self.frequencies[0] * self.seconds)

    @property
    def whitening(self) -> Floats:
        """Spectra times this have the noise-weighted inner product as their plain one."""
        return np.sqrt(4 / (self.seconds * self.psd))

    def whitened_series(self, spectra: NDArray[Any]) -> Floats:
        """Spectra (..., 2, frequencies) as samples from `start`, in units of the noise's sigma."""
        padding = [(0, 0)] * (spectra.ndim - 1) + [(self.first_bin, 0)]
        padded = np.pad(spectra * self.whitening, padding)
        series = scipy.fft.irfft(padded, self.seconds * self.rate, norm="forward")
        return series / (2 * math.sqrt(len(self.frequencies)))

    def with_noise(self, rng: np.random.Generator) -> Self:
        """The same detectors, holding fresh Gaussian noise and no signal."""
        white = rng.standard_normal((*self.psd.shape, 2)).view(np.complex128)[..., 0]
        return attrs.evolve(self, strain=white / self.whitening)

    @classmethod
    def silent(
        cls, psds: dict[str, Psd], gps: float, seconds: int, conditioning: Conditioning
    ) -> Self:
        """An observation with these noise spectra and no strain, to simulate into."""
        band = _band(conditioning, seconds) / seconds
        psd = np.array([noise.at(band) for noise in psds.values()])
        start, strain = gps + AFTER_SECONDS - seconds, np.zeros(psd.shape, np.complex128)
        return cls(tuple(psds), gps, start, seconds, conditioning.rate, band, strain, psd)


@attrs.frozen(eq=False)
class Recording:
    """Whitened strain around an event, from which observations of any length are cut.

    Cutting after whitening needs no taper, and leaks nothing from the noise's lines.
    """

    whitened: Whitened
    gps: float
    conditioning: Conditioning

    @property
    def longest(self) -> int:
        """The most seconds that an observation can have."""
        return math.floor(self.gps + AFTER_SECONDS - self.whitened.start)

    def observe(self, seconds: int) -> Observation:
        whitened, rate = self.whitened, self.whitened.rate
        assert whitened.response is not None
        first = round((self.gps + AFTER_SECONDS - seconds - whitened.start) * rate)
        samples = whitened.strain[:, first : first + seconds * rate].astype(np.float64)
        bins = _band(self.conditioning, seconds)
        gain = np.array([_gain(filters.design(g), seconds, rate)[bins] for g in whitened.response])
        strain = scipy.fft.rfft(samples)[:, bins] / (rate * gain)
        psd = 1 / (self.conditioning.bandwidth * gain**2)
        start = whitened.start + first / rate
        return Observation(
            whitened.detectors, self.gps, start, seconds, rate, bins / seconds, strain, psd
        )


def _band(conditioning: Conditioning, seconds: int) -> NDArray[np.int64]:
    first = math.ceil(conditioning.low * seconds)
    return np.arange(first, math.floor(conditioning.high * seconds) + 1)


def _gain(taps: Floats, seconds: int, rate: int) -> Floats:
    """What a zero-phase filter does to each bin of a stretch of `seconds`."""
    repeats = math.ceil(len(taps) / (seconds * rate))
    return np.abs(scipy.fft.rfft(taps, repeats * seconds * rate))[::repeats]


def read_recording(
    files: Iterable[PathLike | Series],
    gps: float,
    conditioning: Conditioning,
    reading: StrainSettings | None = None,
) -> Recording:
    """Whiten the strain around `gps` by its own PSD."""
    strain = read_strain(files, reading)
    margin, shortest = conditioning.chunking.margin, conditioning.chunking.shortest
    before, after = SHORTEST_SECONDS - AFTER_SECONDS + margin, AFTER_SECONDS + margin
    for segment in strain.segments:
        if segment.start + before <= gps <= segment.end - after and segment.duration >= shortest:
            break
    else:
        held = ", ".join(f"{s.start} to {s.end}" for s in strain.segments[:3]) or "none"
        causes = [c for c, when in strain.lost.items() if spans.contains(when, np.array([gps]))[0]]
        raise DataError(
            f"GPS {gps:.3f} needs {shortest} s of good strain in both detectors, with {before} s "
            f"before it and {after} s after. The files have: {held}."
            + "".join(f" At that time: {cause}." for cause in causes)
        )
    start = max(segment.start, int(gps) - _NOISE_SECONDS)
    end = min(segment.end, int(gps) + _NOISE_SECONDS)
    whitened = conditioning.whiten(segment.crop(start, end))
    for detector, time in whitened.gates:
        hooks.notice(f"Cut a glitch out of {detector}, {time - gps:+.2f} s from the event.")
    for flag, when in strain.flags.items():
        if spans.contains(when, np.array([gps]))[0]:
            hooks.notice(f"The files flag this time: {flag}.")
    recording = Recording(whitened, gps, conditioning)
    observation = recording.observe(SHORTEST_SECONDS)
    for detector, psd in zip(observation.detectors, observation.psd, strict=True):
        Psd(observation.frequencies, psd).require_strain_units(detector)
    return recording
