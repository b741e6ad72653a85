"""Stochastic placement of a bank, and the share of a population that each template stands for."""

from collections.abc import Iterator

import attrs
import numpy as np
import scipy.fft

from chirpsmith import hooks
from chirpsmith.errors import SettingsError
from chirpsmith.gw.filters import Complexes, Singles
from chirpsmith.gw.simulation.noise import psd_choices
from chirpsmith.gw.sources import Table
from chirpsmith.gw.strain import Floats
from chirpsmith.protocols import WaveformGenerator
from chirpsmith_plugins.pipelines.matched_filter.populations import Population
from chirpsmith_plugins.pipelines.matched_filter.shapes import HIGHEST_HZ, Shapes, node_frequencies

MAX_TEMPLATES = 100_000
UNCOVERED_SHARE = 0.01
"""Placement ends when no more than this share of fresh draws needs a template of its own."""
_BATCH = 1000
_RECENT_BATCHES = 3
_NEIGHBOURS = (2, 8, 32)  # tried nearest first, in growing groups
_DIMENSIONS = 5
_SAMPLES_PER_TEMPLATE = 10


@attrs.define
class Matcher:
    """A growing set of templates in O3-like noise, and the best match to any source.

    Close templates' product varies slowly with frequency, so a coarse grid gives their match.
    """

    population: Population
    waveform: WaveformGenerator
    _nodes: Floats = attrs.field(init=False)
    _seconds: int = attrs.field(init=False)
    _axes: Singles | None = attrs.field(init=False, default=None)
    _spectra: list[Complexes] = attrs.field(init=False, factory=list)
    _places: Singles = attrs.field(init=False)

    def __attrs_post_init__(self) -> None:
        lightest = self.population.lightest_chirp_mass
        self._nodes = node_frequencies(lightest, self.waveform.domain.f_lower)
        self._seconds = 1 if lightest > 4 else 4
        self._places = np.empty((_DIMENSIONS, MAX_TEMPLATES), np.float32)

    def __len__(self) -> int:
        return len(self._spectra)

    def describe(self, sources: Table) -> Iterator[tuple[Complexes, Singles]]:
        """Each source's whitened unit spectrum, and its place in a space where near means alike."""
        psd = psd_choices("L1", 3, None)[0]
        bins = int(HIGHEST_HZ) * self._seconds
        whitening = (1e-23 / np.sqrt(psd.at(np.arange(bins) / self._seconds))).astype(np.float32)
        for first in range(0, len(sources["mass1"]), _BATCH):
            batch = {name: column[first : first + _BATCH] for name, column in sources.items()}
            shapes = Shapes.of(batch, self.waveform, self._nodes)
            rows = np.arange(len(shapes))
            spectra = shapes.conjugate_spectra(rows, 0 * rows, self._seconds, 0, bins) * whitening
            spectra /= np.linalg.norm(spectra, axis=1, keepdims=True)
            yield from zip(spectra, self._place(shapes, psd.at(self._nodes)), strict=True)

    def add(self, spectrum: Complexes, place: Singles) -> None:
        if len(self) == MAX_TEMPLATES:
            raise SettingsError(
                f"This bank needs over {MAX_TEMPLATES} templates. Narrow pipeline.masses or "
                "pipeline.max_spin, or lower pipeline.minimal_match."
            )
        self._places[:, len(self)] = place
        self._spectra.append(spectrum.conj())

    def best(self, spectrum: Complexes, place: Singles, enough: float) -> tuple[int, float]:
        """The best template found and its match, stopping early at one that is `enough`."""
        distances = np.square(self._places[:, : len(self)] - place[:, None]).sum(axis=0)
        count = min(_NEIGHBOURS[-1], len(self))
        near = np.argpartition(distances, count - 1)[:count] if count else np.empty(0, int)
        best = (0.0, -1)
        for group in np.split(near[np.argsort(distances[near])], _NEIGHBOURS[:-1]):
            if len(group) and best[0] < enough:
                products = np.array([self._spectra[row] for row in group]) * spectrum
                matches = np.abs(scipy.fft.fft(products, 4 * len(spectrum))).max(axis=1)
                best = max(best, (float(matches.max()), int(group[matches.argmax()])))
        return best[1], best[0]

    def _place(self, shapes: Shapes, noise: Floats) -> Singles:
        """The phase's main components over the inspiral, less any constant and any time shift."""
        band = self._nodes < 120
        f = self._nodes[band]
        weights = np.sqrt(f ** (-7 / 3) / noise[band] * np.gradient(f))
        weights /= np.linalg.norm(weights)
        free, _ = np.linalg.qr(np.stack([weights, weights * f], axis=1))
        residual = shapes.phase[:, band] * weights
        residual -= residual @ free @ free.T
        if self._axes is None:
            padded = np.vstack([residual, np.zeros((_DIMENSIONS, len(f)))])
            self._axes = np.linalg.svd(padded, full_matrices=False)[2][:_DIMENSIONS].T
        return (residual @ self._axes).astype(np.float32)


def place(population: Population, waveform: WaveformGenerator, minimal_match: float) -> Table:
    """Templates with a `weight` each. The same arguments give the same bank."""
    rng, matcher = np.random.default_rng(0), Matcher(population, waveform)
    kept: list[Table] = []
    recent = [_BATCH] * _RECENT_BATCHES
    while (missed := np.mean(recent[-_RECENT_BATCHES:]) / _BATCH) > UNCOVERED_SHARE:
        hooks.progress("Placing templates (% covered)", int(100 * (1 - missed)), 99)
        sources, rows = population.draw(rng, _BATCH), []
        for row, described in enumerate(matcher.describe(sources)):
            if matcher.best(*described, enough=minimal_match)[1] < minimal_match:
                matcher.add(*described)
                rows.append(row)
        kept.append({name: column[rows] for name, column in sources.items()})
        recent.append(len(rows))
    templates = {name: np.concatenate([part[name] for part in kept]) for name in kept[0]}
    return templates | {"weight": _weights(matcher, templates)}


def weigh(templates: Table, population: Population, waveform: WaveformGenerator) -> Table:
    """A bank from elsewhere, with a `weight` for each template."""
    matcher = Matcher(population, waveform)
    for described in matcher.describe(templates):
        matcher.add(*described)
    return templates | {"weight": _weights(matcher, templates)}


def _weights(matcher: Matcher, templates: Table) -> Floats:
    population, count = matcher.population, _SAMPLES_PER_TEMPLATE * len(matcher) + _BATCH
    sources = population.draw(np.random.default_rng(1), count)
    # Half a sample of its own keeps a template that none fell to from being ruled out.
    weights = population.importance(templates) / 2
    samples = zip(matcher.describe(sources), population.importance(sources), strict=True)
    for done, (described, importance) in enumerate(samples):
        template, match = matcher.best(*described, enough=0.99)
        weights[template] += importance * (match > 0.8)
        if done % _BATCH == 0:
            hooks.progress("Weighing templates", done, count)
    return weights / weights.sum()
