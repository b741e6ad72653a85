"""Stretches of noise, glitches and signals, drawn as training needs them."""

from collections.abc import Sequence

import attrs
import numpy as np

from chirpsmith.errors import DataError
from chirpsmith.gw.conditioning import Conditioning, Whitened
from chirpsmith.gw.psd import Psd
from chirpsmith.gw.simulation import population, signals
from chirpsmith.gw.simulation.glitches import draw_glitches
from chirpsmith.gw.simulation.noise import GaussianNoise
from chirpsmith.gw.simulation.recipes import Recipe
from chirpsmith.gw.simulation.settings import RATE
from chirpsmith.gw.simulation.transients import Overlay, Transient
from chirpsmith.gw.sources import Domain, Table, chirp_mass
from chirpsmith.gw.strain import Floats, Segment, Series
from chirpsmith_plugins.pipelines.drift import steadied

STRETCH_SECONDS = 512
MAX_SNR = 100.0
_SOURCES = 24
"""New waveforms in a stretch. Each is added several times, at its own loudness."""
_EDGE_SECONDS = 8
_HELD_OUT_SHARE = 0.1
_WARP_HZ = (15.0, 30.0, 60.0, 150.0, 500.0)
_WARP_SCATTER = (1.0, 0.7, 0.3, 0.2, 0.3)  # of the logarithm of the PSD
_STREAM = 0x7261696E  # keeps training's noise apart from that of any `simulate --seed`
_TRAINING, _VALIDATION, _TEMPLATES = range(3)


@attrs.frozen(eq=False)
class Lesson:
    noise: Whitened
    loud: Whitened
    """The same noise, with signals."""
    mergers: Floats
    """In order, in seconds from the start of the whitened strain."""
    snrs: Floats


@attrs.frozen(eq=False)
class Course:
    """Any number of lessons. Each follows from the seed and its own number alone."""

    recipes: Sequence[Recipe]
    """Where noise comes from: the PSDs of simulated noise, or stretches of the user's."""
    spacing: float
    """The seconds between signals."""
    seed: int

    def __attrs_post_init__(self) -> None:
        if len(self.recipes) < 2:
            raise DataError(
                f"Training needs two stretches of noise, such as {2 * STRETCH_SECONDS + 100} s in "
                "one piece, so that one is kept for validation. Hours are better."
            )

    @property
    def detectors(self) -> tuple[str, ...]:
        return tuple(self.recipes[0].noise)

    def typical_sources(self, count: int, domain: Domain) -> Table:
        """Sources like the signals, whose masses and aligned spins lie within `domain`."""
        kind = self.recipes[0].kind
        inside = attrs.evolve(kind, precessing=False).clipped(domain)
        recipe = attrs.evolve(
            self.recipes[0], kind=attrs.evolve(inside, precessing=kind.precessing)
        )
        return _seen_sources(self._rng(_TEMPLATES, 0), recipe, count)

    def lesson(self, number: int, least_snr: float, held_out: bool = False) -> Lesson:
        """Network SNRs start at `least_snr`, and half are under 1.4 times it."""
        rng = self._rng(_VALIDATION if held_out else _TRAINING, number)
        split = len(self.recipes) - max(round(_HELD_OUT_SHARE * len(self.recipes)), 1)
        choices = self.recipes[split:] if held_out else self.recipes[:split]
        recipe = _renewed(rng, choices[int(rng.integers(len(choices)))])
        seconds = min(recipe.end - recipe.start, STRETCH_SECONDS)
        mergers = np.arange(_EDGE_SECONDS, seconds - _EDGE_SECONDS, self.spacing)
        mergers += rng.random(len(mergers)) * self.spacing / 6
        snrs = np.minimum(least_snr * (1 + rng.pareto(2, len(mergers))), MAX_SNR)
        noise = _noise(rng, recipe, seconds)
        pairs = zip(noise.series, _signals(rng, recipe, mergers, snrs), strict=True)
        added = tuple(
            attrs.evolve(s, samples=Overlay(np.copy(s.samples[:]), t)[:]) for s, t in pairs
        )
        conditioning = Conditioning()
        quiet = conditioning.whiten(noise)
        loud = conditioning.whiten(attrs.evolve(noise, series=added), noise)
        offsets = mergers - conditioning.chunking.margin
        return Lesson(steadied(quiet), steadied(loud, quiet), offsets, snrs)

    def _rng(self, use: int, number: int) -> np.random.Generator:
        return np.random.default_rng([_STREAM, self.seed, use, number])


def _renewed(rng: np.random.Generator, recipe: Recipe) -> Recipe:
    """Simulated noise afresh, under PSDs bent at random, since real ones differ from run to run."""
    if recipe.settings.noise:
        return recipe
    psds, noise = {}, {}
    for name, psd in recipe.psds.items():
        bend = np.interp(np.log(psd.frequencies), np.log(_WARP_HZ), rng.normal(0, _WARP_SCATTER))
        psds[name] = Psd(psd.frequencies, psd.power * np.exp(bend + rng.normal(0, 0.3)))
        seed = (_STREAM, int(rng.integers(2**63)))
        noise[name] = GaussianNoise(
            psds[name], len(recipe.noise[name]), seed, recipe.settings.drift
        )
    return attrs.evolve(recipe, psds=psds, noise=noise)


def _noise(rng: np.random.Generator, recipe: Recipe, seconds: int) -> Segment:
    first = int(rng.integers(recipe.end - recipe.start - seconds + 1)) * RATE
    series = []
    for name, samples in recipe.noise.items():
        rate = recipe.settings.glitches_per_minute
        glitches = draw_glitches(rng, recipe.psds[name], seconds, rate)
        stretch = Overlay(samples[first : first + seconds * RATE], glitches)[:]
        series.append(Series(name, recipe.start, RATE, stretch))
    return Segment(recipe.start, recipe.start + seconds, tuple(series))


def _seen_sources(rng: np.random.Generator, recipe: Recipe, count: int) -> Table:
    """Sources as common as they are among the detected ones, if all fill space evenly."""
    end = recipe.start + 100 + 5 * 10 * count
    pool = population.tilted_sources(rng, recipe.kind, recipe.start, end, recipe.psds, spacing=5)
    appeal = chirp_mass(pool["mass1"], pool["mass2"]) ** 2.5
    rows = rng.choice(len(appeal), count, replace=False, p=appeal / appeal.sum())
    return {name: column[rows] for name, column in pool.items()}


def _signals(
    rng: np.random.Generator, recipe: Recipe, mergers: Floats, snrs: Floats
) -> list[list[Transient]]:
    """By detector: a signal at each of `mergers`, in seconds from the recipe's start."""
    sources = _seen_sources(rng, recipe, min(_SOURCES, len(mergers)))
    projected, drawn_snrs = signals.project(sources, recipe.waveform, recipe.psds, recipe.start)
    rows = np.arange(len(mergers)) % len(drawn_snrs)
    moves = np.rint((mergers - (sources["tc"][rows] - recipe.start)) * RATE).astype(int)
    scales = snrs / drawn_snrs[rows] * rng.choice([-1, 1], len(rows))
    return [
        [
            Transient(made[row].first + move, made[row].samples * scale)
            for row, move, scale in zip(rows, moves, scales, strict=True)
        ]
        for made in projected.values()
    ]
