"""Archives in the layout of GWOSC's bulk releases, filled with simulated noise."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import attrs
import h5py
import numpy as np

from chirpsmith.gw import filters, spans
from chirpsmith.gw.simulation import population, signals
from chirpsmith.gw.simulation.glitches import draw_glitches
from chirpsmith.gw.simulation.noise import GaussianNoise, psd_choices
from chirpsmith.gw.simulation.recipes import choose_waveform
from chirpsmith.gw.simulation.settings import RATE
from chirpsmith.gw.simulation.transients import Overlay
from chirpsmith.gw.strain import Series

DETECTORS = ("H1", "L1")
MASKS = {
    "simple/DQ": ("DATA", *(f"{kind}_CAT{n}" for kind in ("CBC", "BURST") for n in "123")),
    "injections/Inj": [f"NO_{k}_HW_INJ" for k in ("CBC", "BURST", "DETCHAR", "CW", "STOCH")],
}


@attrs.frozen
class Archive:
    """All times are seconds from GPS `start`."""

    start: int
    files: int
    file_seconds: int = 4096
    rate: int = 4096
    mergers: Sequence[float] = ()
    """Of set 2's sources, at network SNRs of 15 to 30."""
    hardware_injections: Sequence[float] = ()
    off: Mapping[tuple[str, str], spans.Spans] = attrs.field(factory=dict)
    """By detector and quality bit. Strain is NaN where DATA is off, and no file is all NaN."""
    glitches_per_minute: float = 0.0
    real: Sequence[Series] = ()
    """Strain that stands in place of the simulated, even where DATA is off."""
    compression: str | None = "gzip"
    seed: int = 0

    @property
    def seconds(self):
        return self.files * self.file_seconds

    def write(self, folder: Path):
        folder.mkdir(parents=True, exist_ok=True)
        for detector, samples in self._strain().items():
            for first in range(0, self.seconds, self.file_seconds):
                self._write_file(folder, detector, samples, first)
        return folder

    def _strain(self):
        """From a second before the start, which resampling needs."""
        rng, origin, seconds = np.random.default_rng(self.seed), self.start - 1, self.seconds + 2
        psds = {name: psd_choices(name, 3, None)[0] for name in DETECTORS}
        times = self.start + np.array([*self.mergers, *self.hardware_injections], float)
        drawn = population.challenge_sources(
            rng, population.POPULATIONS[2], 0, 100 + 30 * len(times)
        )
        sources = {name: column[: len(times)] for name, column in drawn.items()} | {"tc": times}
        added, natural = signals.project(sources, choose_waveform({}, 2), psds, origin)
        scales, strain = rng.uniform(15, 30, len(times)) / natural, {}
        for place, (name, psd) in enumerate(psds.items()):
            for signal, scale in zip(added[name], scales, strict=True):
                signal.samples[:] *= scale
            glitches = draw_glitches(rng, psd, seconds, self.glitches_per_minute)
            noise = GaussianNoise(psd, seconds * RATE, (self.seed, place))
            strain[name] = Overlay(noise, [*added[name], *glitches])
        return strain

    def _write_file(self, folder, detector, samples, first):
        times, start = first + np.arange(self.file_seconds), self.start + first
        off = {bit: spans.contains(w, times) for (d, bit), w in self.off.items() if d == detector}
        missing = off.pop("DATA", np.zeros(len(times), bool))
        off["NO_CBC_HW_INJ"] = spans.contains(
            spans.union((int(t) - 5, int(t) + 2) for t in self.hardware_injections), times
        )
        wide = samples[first * RATE : (first + self.file_seconds + 2) * RATE]
        strain = filters.resample(wide, RATE, self.rate).reshape(-1, self.rate)
        strain[missing] = np.nan
        for series in self.real:
            inside = spans.contains([series.span], self.start + times)
            if series.detector == detector and inside.any():
                strain[inside], missing[inside] = series.samples[:].reshape(-1, self.rate), False
        if missing.all():
            return
        label = f"{detector[0]}-{detector}_GWOSC_O1_{self.rate // 1024}KHZ_R1"
        axis = {"Xstart": start, "Xlabel": "GPS time", "Xunits": "second"}
        with h5py.File(folder / f"{label}-{start}-{self.file_seconds}.hdf5", "w") as file:
            meta = {"Detector": detector, "Observatory": detector[0], "Type": "StrainTimeSeries"}
            meta |= {"GPSstart": start, "Duration": self.file_seconds, "Description": "Simulated"}
            file.create_group("meta").update(meta)
            stored = file.create_dataset(
                "strain/Strain", data=strain.ravel(), chunks=(2048,), compression=self.compression
            )
            stored.attrs.update(axis, Xspacing=1 / self.rate, Npoints=strain.size, Ylabel="Strain")
            for prefix, names in MASKS.items():
                failed = [off.get(n, False) | (missing & ("INJ" not in n)) for n in names]
                mask = sum(~bad * 2**bit for bit, bad in enumerate(failed)).astype(np.uint32)
                file[f"quality/{prefix}Shortnames"] = np.array(names, "S")
                file[f"quality/{prefix}mask"] = mask
                file[f"quality/{prefix}mask"].attrs.update(
                    axis, Xspacing=1.0, Npoints=len(mask), Bits=len(names)
                )
