"""Noise that can be read from any point, and is the same however it is cut."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import attrs
import numpy as np
import scipy.fft

from chirpsmith.errors import DataError
from chirpsmith.gw import filters, psd
from chirpsmith.gw.psd import Psd, read_psd
from chirpsmith.gw.simulation.settings import RATE
from chirpsmith.gw.strain import Floats, Series

LOWEST_HZ = 15.0
_FILTER_SECONDS = 8
_WHITE_BLOCK = 16 * RATE
_DRIFT_PERIODS = (60.0, 1200.0)
_DRIFT_TONES = 8
_DRIFT_SPLIT_HZ = (40.0, 80.0)
_DESIGN = "SimNoisePSDaLIGOZeroDetHighPowerPtr"
_O3_LIKE = {"H1": "SimNoisePSDaLIGOO3LowT1800545", "L1": "SimNoisePSDaLIGO140MpcT1800545"}


@lru_cache(maxsize=8)
def _lal_psd(model: str) -> Psd:
    import lal
    import lalsimulation

    series = lal.CreateREAL8FrequencySeries("", 0, 0, 0.25, lal.DimensionlessUnit, 4 * RATE)
    if model.endswith("Ptr"):
        lalsimulation.SimNoisePSD(series, 10, getattr(lalsimulation, model))
    else:
        getattr(lalsimulation, model)(series, 10)
    known = series.data.data > 0
    return Psd(np.flatnonzero(known) * 0.25, series.data.data[known])


def psd_choices(detector: str, dataset: int, folder: Path | None) -> list[Psd]:
    """The PSDs that a segment's is drawn from."""
    if folder:
        found = sorted((folder / detector).glob("[!.]*"))
        paths = [path for path in found if path.stem.upper() not in ("README", "LICENSE")]
        if not paths:
            raise DataError(f"{folder} must hold PSD files in its folders H1 and L1.")
        return [read_psd(path) for path in paths]
    return [_lal_psd(_DESIGN if dataset == 1 else _O3_LIKE[detector])]


@attrs.frozen(eq=False)
class GaussianNoise:
    """Coloured noise at `RATE`. With `drift`, its low and high bands wander independently."""

    psd: Psd
    length: int
    seed: Sequence[int]
    drift: float = 0.0

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, part: slice) -> Floats:
        first, stop, _ = part.indices(self.length)
        white = self._white(first, stop + _FILTER_SECONDS * RATE)
        frequencies = scipy.fft.rfftfreq(_FILTER_SECONDS * RATE, 1 / RATE)
        gain = np.sqrt(self.psd.at(frequencies) * RATE / 2)
        gain *= filters.ramp(frequencies, LOWEST_HZ - 1, LOWEST_HZ)
        scale = np.median(gain)

        def coloured(share: Floats | float) -> Floats:
            return filters.convolve(white, RATE, filters.design(gain * share / scale), RATE)

        noise: Floats
        if self.drift:
            upper = filters.ramp(frequencies, *_DRIFT_SPLIT_HZ)
            noise = coloured(1 - upper) * self._wander(0, first, stop)
            noise += coloured(upper) * self._wander(1, first, stop)
        else:
            noise = coloured(1.0)
        return np.multiply(noise, scale, dtype=np.float64)

    def _white(self, first: int, stop: int) -> filters.Singles:
        blocks = [
            np.random.default_rng([*self.seed, 1, block]).standard_normal(_WHITE_BLOCK, np.float32)
            for block in range(first // _WHITE_BLOCK, stop // _WHITE_BLOCK + 1)
        ]
        return np.concatenate(blocks)[first % _WHITE_BLOCK :][: stop - first]

    def _wander(self, band: int, first: int, stop: int) -> Floats:
        rng = np.random.default_rng([*self.seed, 2, band])
        shortest, longest = _DRIFT_PERIODS
        periods = shortest * (longest / shortest) ** rng.random(_DRIFT_TONES)
        phases = rng.uniform(0, 2 * np.pi, _DRIFT_TONES)
        seconds = np.arange(first // RATE, stop // RATE + 2)
        tones = np.sin(2 * np.pi * seconds[:, None] / periods + phases).sum(axis=1)
        knots = np.exp(self.drift * tones / np.sqrt(_DRIFT_TONES / 2)).astype(np.float32)
        steps = np.arange(RATE, dtype=np.float32) / RATE
        between = knots[:-1, None] + np.diff(knots)[:, None] * steps
        return between.ravel()[first % RATE :][: stop - first]


@attrs.frozen(eq=False)
class RealNoise:
    """A user's strain at `RATE`, from GPS `start`. It must reach 1 s further at each end."""

    series: Series
    start: int
    length: int

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, part: slice) -> Floats:
        first, stop, _ = part.indices(self.length)
        margin = filters.RESAMPLING_SECONDS // 2
        begin, end = self.start + first // RATE, self.start - (-stop // RATE)
        samples = self.series.read(begin - margin, end + margin)
        return filters.resample(samples, self.series.rate, RATE)[first % RATE :][: stop - first]

    def measure_psd(self) -> Psd:
        """The PSD of its first minutes, held level above the band that resampling keeps."""
        singles, scale = filters.near_unity(self[: 512 * RATE])
        power = psd.welch(singles, RATE, 4, 0.47 * min(self.series.rate, RATE)) * scale**2
        measured = Psd(np.arange(len(power)) / 4, np.maximum(power, np.finfo(float).tiny))
        measured.require_strain_units(self.series.origin)
        return measured
