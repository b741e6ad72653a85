"""Injections against false alarms: the volume found at each false-alarm rate, under our rules."""

from collections.abc import Iterator
from typing import Self

import attrs
import numpy as np
import scipy.special
from numpy.typing import NDArray

from chirpsmith.gw import matching, spans
from chirpsmith.gw.datasets import MONTH_SECONDS, Findings, Injections, Truth
from chirpsmith.gw.strain import Floats
from chirpsmith.gw.triggers import Triggers

MAX_WINDOW_SECONDS = 0.3
EXCLUSION_SECONDS = 2.0
"""A foreground event further than this from every injection is a false alarm."""
EXCESS_PROBABILITY = 0.01
_BLOCK_SECONDS = 256.0
_FEWEST_BLOCKS = 20


@attrs.frozen(eq=False)
class FalseAlarms:
    """Loudest first, from `seconds` of live time."""

    stat: Floats
    window: Floats
    block: NDArray[np.intp]
    weight: Floats
    """How many false alarms each stands for, in a thinned background."""
    seconds: float

    def counted(self, block_counts: Floats) -> "_Tally":
        counts = block_counts[self.block] * self.weight
        covered = np.cumsum(counts * 2 * self.window) / self.seconds
        return _Tally(self, np.append(0, np.cumsum(counts)), np.append(0, covered))

    def loudest(self, count: int) -> Self:
        rows = slice(np.searchsorted(np.cumsum(self.weight), count) + 1)
        names = ("stat", "window", "block", "weight")
        return attrs.evolve(self, **{name: getattr(self, name)[rows] for name in names})


@attrs.frozen(eq=False)
class _Tally:
    """Running totals down a list of false alarms, in one resampling."""

    alarms: FalseAlarms
    count: Floats
    covered: Floats
    """The share of the time that lies in their windows."""

    def thresholds(self, rates: Floats) -> Floats:
        allowed = matching.allowed_events(rates, self.alarms.seconds)
        return np.append(self.alarms.stat, -np.inf)[
            np.searchsorted(self.count, allowed, "right") - 1
        ]

    def above(self, thresholds: Floats) -> NDArray[np.intp]:
        return np.searchsorted(-self.alarms.stat, -thresholds)


@attrs.frozen(eq=False)
class Outcome:
    """One value for each rate."""

    thresholds: Floats
    chance: Floats
    """The probability that an injection is hit by a false alarm."""
    found_volume: Floats
    volume: Floats
    """The found volume, less what chance would give."""


@attrs.frozen(eq=False)
class Contest:
    injections: Injections
    volumes: Floats
    hits: Floats
    """Each injection's loudest hit."""
    foreground: FalseAlarms
    background: FalseAlarms
    blocks: int

    @classmethod
    def of(cls, findings: Findings, truth: Truth) -> Self:
        injections, events, everything = truth.scored(), findings.foreground, truth.injections.times
        hits = matching.loudest_hits(injections.times, events, _windows(events))
        total = spans.seconds(truth.searched)
        length = min(_BLOCK_SECONDS, total / _FEWEST_BLOCKS)
        blocks = int(np.ceil(total / length))

        def alarms(triggers: Triggers, seconds: float, thinned: bool = False) -> FalseAlarms:
            ranked = triggers.loudest(len(triggers))
            block = (_elapsed(truth.searched, ranked.time) / length).astype(np.intp)
            weight = ranked.extra["weight"] if thinned else np.ones(len(ranked))
            return FalseAlarms(
                ranked.stat, _windows(ranked), block.clip(0, blocks - 1), weight, seconds
            )

        far_off = matching.nearest(everything, events.time)[1] > EXCLUSION_SECONDS
        foreground = alarms(events[far_off], total - _excluded_seconds(truth))
        background = foreground
        if findings.background is not None:
            background = alarms(findings.background, findings.background_seconds, findings.thinned)
        return cls(injections, injections.volumes(), hits, foreground, background, blocks)

    def outcome(self, rates: Floats) -> Outcome:
        return self._outcome(rates, np.ones(len(self.hits)), np.ones(self.blocks))

    def resampled(self, rates: Floats, count: int) -> Iterator[tuple[Outcome, Floats]]:
        """Outcomes, and each injection's count, with injections and blocks of time redrawn.

        The draws depend on the data alone, so two programs' replicates are paired.
        """
        # A redrawn threshold never sinks further down the lists than this.
        depth = 4 * int(matching.allowed_events(rates.max(), self.background.seconds)) + 1000
        short = attrs.evolve(
            self,
            foreground=self.foreground.loudest(depth),
            background=self.background.loudest(depth),
        )
        rng = np.random.default_rng(0)
        for _ in range(count):
            injections, blocks = (
                np.bincount(rng.integers(size, size=size), minlength=size).astype(float)
                for size in (len(self.hits), self.blocks)
            )
            yield short._outcome(rates, injections, blocks), injections

    def _outcome(self, rates: Floats, injection_counts: Floats, block_counts: Floats) -> Outcome:
        tallies = [alarms.counted(block_counts) for alarms in (self.background, self.foreground)]
        noise, foreground = tallies
        thresholds = noise.thresholds(rates)
        observed = foreground.count[foreground.above(thresholds)]
        expected = rates * self.foreground.seconds / MONTH_SECONDS
        at_least_observed = scipy.special.gammainc(np.maximum(observed, 1), expected)
        excess = (observed > 0) & (at_least_observed < EXCESS_PROBABILITY)
        thresholds = np.where(excess, foreground.thresholds(rates), thresholds)
        chance = np.minimum(np.maximum(*(t.covered[t.above(thresholds)] for t in tallies)), 1)
        weights = injection_counts * self.volumes / len(self.hits)
        found = (self.hits > thresholds[:, None]) @ weights
        return Outcome(thresholds, chance, found, found - chance * weights.sum())


def _windows(triggers: Triggers) -> Floats:
    return np.minimum(triggers.var, MAX_WINDOW_SECONDS)


def _elapsed(searched: spans.Spans, times: Floats) -> Floats:
    """The searched seconds before each time."""
    totals = np.cumsum([0, *(end - start for start, end in searched)])
    return np.interp(times, np.ravel(searched), np.repeat(totals, 2)[1:-1])


def _excluded_seconds(truth: Truth) -> float:
    times = truth.injections.times
    ends = times + EXCLUSION_SECONDS
    starts = np.maximum(times - EXCLUSION_SECONDS, np.append(-np.inf, ends[:-1]))
    return float(np.sum(_elapsed(truth.searched, ends) - _elapsed(truth.searched, starts)))
