"""A data set as a list of recipes, one a segment, which can be made anywhere and in any order."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import attrs
import numpy as np

from chirpsmith import config, registry
from chirpsmith.errors import DataError
from chirpsmith.gw.datasets import EDGE_SECONDS
from chirpsmith.gw.psd import Psd
from chirpsmith.gw.reading import USUAL_PAIR, read_strain
from chirpsmith.gw.simulation import population, signals
from chirpsmith.gw.simulation.glitches import draw_glitches
from chirpsmith.gw.simulation.noise import GaussianNoise, RealNoise, psd_choices
from chirpsmith.gw.simulation.settings import RATE, SimulationSettings
from chirpsmith.gw.simulation.transients import Overlay, Transient
from chirpsmith.gw.sources import Table
from chirpsmith.gw.strain import Samples, Segment, Series
from chirpsmith.gw.strain_settings import StrainSettings
from chirpsmith.protocols import WaveformGenerator

FIRST_GPS = 1_238_205_000
DEFAULT_HOURS = 2.0
_GAP_SECONDS = 1000
_MAX_SHIFT_SECONDS = 240
_SHORTEST_SECONDS = 2 * EDGE_SECONDS + 20
_NOISE, _GLITCHES, _SOURCES, _PSD, _SHIFT = range(5)  # independent random streams


@attrs.frozen(eq=False)
class Simulated:
    """One segment, whose strain is computed as it is read."""

    background: Segment
    signals: Sequence[Sequence[Transient]]
    """By detector."""
    injections: Table

    @property
    def foreground(self) -> Segment:
        pairs = zip(self.background.series, self.signals, strict=True)
        series = (attrs.evolve(s, samples=Overlay(s.samples, added)) for s, added in pairs)
        return attrs.evolve(self.background, series=tuple(series))


@attrs.frozen(eq=False)
class Recipe:
    settings: SimulationSettings
    waveform: WaveformGenerator
    kind: population.Population
    index: int
    start: int
    end: int
    noise: Mapping[str, Samples]
    psds: Mapping[str, Psd]

    def make(self) -> Simulated:
        series = []
        for place, (name, noise) in enumerate(self.noise.items()):
            rate, rng = self.settings.glitches_per_minute, self._rng(_GLITCHES, place)
            glitches = draw_glitches(rng, self.psds[name], self.end - self.start, rate)
            series.append(Series(name, self.start, RATE, Overlay(noise, glitches), "simulation"))
        injections, added = self._inject()
        return Simulated(Segment(self.start, self.end, tuple(series)), added, injections)

    def _inject(self) -> tuple[Table, list[list[Transient]]]:
        rng, kind = self._rng(_SOURCES, 0), self.kind
        weighted = self.settings.injections == "weighted"
        if weighted:
            drawn = population.tilted_sources(
                rng, kind, self.start, self.end, self.psds, self.settings.spacing
            )
        else:
            drawn = population.challenge_sources(rng, kind, self.start, self.end)
        projected, snr = signals.project(drawn, self.waveform, self.psds, self.start)
        sources = population.at_drawn_snr(rng, drawn, snr) if weighted else drawn
        scales = drawn["distance"] / sources["distance"]
        for transients in projected.values():
            for transient, scale in zip(transients, scales, strict=True):
                transient.samples[:] *= scale
        return sources | {"optimal_snr": snr * scales}, list(projected.values())

    def _rng(self, stream: int, place: int) -> np.random.Generator:
        return np.random.default_rng([self.settings.seed, stream, self.index, place])


def choose_waveform(section: Mapping[str, Any], dataset: int) -> WaveformGenerator:
    """The plugin that the `waveform` section names; by default, the challenge's model."""
    if section.get("name", "pycbc") == "pycbc" and "approximant" not in section:
        modes = population.POPULATIONS[dataset].modes
        challenge = {"approximant": "IMRPhenomXPHM", "modes": modes}
        section = config.merge(challenge, {"f_lower": 20 - signals.TAPER_HZ}, section)
    return registry.choose("waveform", section, "pycbc")[1]


def recipes(
    settings: SimulationSettings, waveform: WaveformGenerator, reading: StrainSettings | None = None
) -> list[Recipe]:
    kind = population.POPULATIONS[settings.dataset].clipped(waveform.domain)
    recipe = partial(Recipe, settings, waveform, kind)
    if not settings.noise:
        return list(_gaussian(settings, recipe))
    found = list(_real(settings, recipe, reading))
    if not found:
        raise DataError(
            f"The noise has no stretch of {_SHORTEST_SECONDS + 10} s in both detectors, "
            f"and injections keep {EDGE_SECONDS} s from each end."
        )
    return found


def _cut(start: int, seconds: int, shortest: int) -> list[tuple[int, int]]:
    count = max(seconds // shortest, 1)
    return list(pairwise(start + seconds * part // count for part in range(count + 1)))


def _gaussian(settings: SimulationSettings, recipe: Callable[..., Recipe]) -> Iterator[Recipe]:
    choices = {name: psd_choices(name, settings.dataset, settings.psds) for name in USUAL_PAIR}
    seconds = round(3600 * (settings.hours or DEFAULT_HOURS))
    for index, (start, end) in enumerate(_cut(FIRST_GPS, seconds, settings.segment_seconds)):
        rng = np.random.default_rng([settings.seed, _PSD, index if settings.dataset > 2 else 0])
        psds = {name: options[rng.integers(len(options))] for name, options in choices.items()}
        noise = {
            name: GaussianNoise(
                psd, (end - start) * RATE, (settings.seed, _NOISE, index, place), settings.drift
            )
            for place, (name, psd) in enumerate(psds.items())
        }
        delay = index * _GAP_SECONDS
        yield recipe(index, start + delay, end + delay, noise, psds)


def _real(
    settings: SimulationSettings, recipe: Callable[..., Recipe], reading: StrainSettings | None
) -> Iterator[Recipe]:
    rng = np.random.default_rng([settings.seed, _SHIFT])
    remaining, index = round(3600 * (settings.hours or 1e6)), 0
    for segment in read_strain(settings.noise, reading).segments:
        # Shifting one detector keeps real signals from being coincident.
        longest_shift = min(_MAX_SHIFT_SECONDS, segment.duration // 20)
        slid = segment.slide(int(rng.integers(2, max(longest_shift, 2) + 1)))
        seconds = min(slid.duration - 2, remaining)
        if seconds < _SHORTEST_SECONDS:
            continue
        remaining -= seconds
        for start, end in _cut(slid.start + 1, seconds, settings.segment_seconds):
            noise = {s.detector: RealNoise(s, start, (end - start) * RATE) for s in slid.series}
            psds = {name: samples.measure_psd() for name, samples in noise.items()}
            yield recipe(index, start, end, noise, psds)
            index += 1
