"""MFCNN's templates: the published grid, or the few that cover most of a population."""

import attrs
import numpy as np
import scipy.fft

from chirpsmith import hooks
from chirpsmith.gw.filters import Complexes, Singles, ramp
from chirpsmith.gw.psd import Psd
from chirpsmith.gw.sources import Table, chirp_mass, chirp_time
from chirpsmith.gw.strain import Floats
from chirpsmith.protocols import WaveformGenerator

RATE = 1024
SECONDS, AFTER_SECONDS = 2, 0.25
"""A template's length, and the part of it that follows the merger."""
COLUMNS = ("mass1", "mass2", "spin1z", "spin2z")
PUBLISHED_MASSES = np.arange(5.0, 74.0, 2.0)
_FREQUENCIES = scipy.fft.rfftfreq(SECONDS * RATE, 1 / RATE)
_TIMES = np.arange(SECONDS * RATE) / RATE - (SECONDS - AFTER_SECONDS)


@attrs.frozen(eq=False)
class Templates:
    taps: Singles
    """Shaped (templates, samples): strain at `RATE`, of unit length."""
    sources: Singles
    """Shaped (templates, `COLUMNS`)."""

    @classmethod
    def of(cls, sources: Table, waveform: WaveformGenerator, before: float) -> "Templates":
        """The last `before` seconds of each inspiral, and its merger."""
        table = {name: sources[name] for name in COLUMNS}
        plus, _ = waveform.frequency_domain(table, _FREQUENCIES)
        # What is emitted earlier would wrap round, so each fades in at the frequency of that time.
        masses = chirp_mass(table["mass1"], table["mass2"])
        start = np.array([chirp_time(mass, 1.0) / before for mass in masses]) ** (3 / 8)
        start = np.maximum(start, waveform.domain.f_lower)[:, None]
        plus *= ramp(_FREQUENCIES / start, 1, 1.1) * np.exp(2j * np.pi * _FREQUENCIES * _TIMES[0])
        taps = scipy.fft.irfft(plus) * ramp(_TIMES, -before, 0.1 - before)
        taps *= ramp(_TIMES, 0.2, 0.1)
        taps /= np.linalg.norm(taps, axis=1, keepdims=True)
        return cls(taps.astype(np.float32), np.transpose(list(table.values())).astype(np.float32))

    def whitened(self, psd: Psd) -> Complexes:
        """Unit spectra from 0 Hz up to the Nyquist frequency."""
        spectra = (
            scipy.fft.rfft(self.taps) * ramp(_FREQUENCIES, 16, 20) / psd.at(_FREQUENCIES) ** 0.5
        )
        return (spectra / np.linalg.norm(spectra, axis=1, keepdims=True))[:, :-1].astype("c8")


def published_grid(waveform: WaveformGenerator) -> Templates:
    """Equal masses without spin, 1 s long, merging at 0.8 s."""
    values = (PUBLISHED_MASSES, PUBLISHED_MASSES, 0 * PUBLISHED_MASSES, 0 * PUBLISHED_MASSES)
    return Templates.of(dict(zip(COLUMNS, values, strict=True)), waveform, before=0.8)


def covering(sources: Table, waveform: WaveformGenerator, psd: Psd, count: int) -> Templates:
    """The `count` of `sources` that keep most of the volume in which all of them are seen.

    They come in order of the time that they last, so that neighbours respond alike.
    """
    every = Templates.of(sources, waveform, before=SECONDS - AFTER_SECONDS)
    spectra = every.whitened(psd)
    volumes = np.empty((len(spectra), len(spectra)), np.float32)
    for row, spectrum in enumerate(spectra):
        hooks.progress("Choosing templates", row + 1, len(spectra))
        matches = np.abs(scipy.fft.fft(spectra[row:] * spectrum.conj())).max(axis=1)
        volumes[row, row:] = volumes[row:, row] = matches**3
    chosen = np.array(_greedy_cover(volumes, count))
    power = np.abs(scipy.fft.ifft(spectra[chosen])) ** 2
    chosen = chosen[np.argsort(power @ _TIMES[::2])]
    return Templates(every.taps[chosen], every.sources[chosen])


def _greedy_cover(volumes: Floats, count: int) -> list[int]:
    """Rows whose maximum has a large sum: added one by one, and then each chosen again."""
    chosen: list[int] = []
    for _ in range(3 * count):
        others = chosen[1 - count :]
        gains = np.maximum(volumes, volumes[others].max(axis=0, initial=0)).sum(axis=1)
        gains[others] = 0
        chosen = [*others, int(gains.argmax())]
    return chosen
