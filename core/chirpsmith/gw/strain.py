"""Strain that stays where it is stored until a stretch of it is read."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Protocol, Self

import attrs
import numpy as np
from numpy.typing import NDArray

from chirpsmith.errors import DataError
from chirpsmith.gw.spans import Span, Spans, divide

Floats = NDArray[np.floating[Any]]


class Samples(Protocol):
    """A one-dimensional array, or something that is sliced like one."""

    def __len__(self) -> int: ...

    def __getitem__(self, part: slice, /) -> Floats: ...


@attrs.frozen(eq=False)
class Series:
    """One detector's evenly spaced samples, from GPS `start` at `rate` Hz."""

    detector: str
    start: float
    rate: int
    samples: Samples = attrs.field(repr=False)
    origin: str = "memory"
    """Where it came from, for messages."""

    @property
    def end(self) -> float:
        return self.start + len(self.samples) / self.rate

    @property
    def span(self) -> Span:
        """The whole seconds that it covers."""
        slack = 0.25 / self.rate
        return math.ceil(self.start - slack), math.floor(self.end + slack)

    def index(self, time: float) -> int:
        """The sample nearest to a GPS time."""
        return round((time - self.start) * self.rate)

    def read(self, start: int, end: int) -> Floats:
        first = self.index(start)
        return self.samples[first : first + (end - start) * self.rate]


@attrs.frozen
class Chunking:
    """How a pipeline wants long segments cut, in seconds."""

    longest: int
    shortest: int
    """Segments shorter than this cannot be analysed."""
    margin: int
    """What is spoiled at each end."""
    context: int = 2
    """How much further a chunk reaches into its neighbours, to see an event on a seam whole."""


@attrs.frozen(eq=False)
class Segment:
    """Whole GPS seconds in which two detectors both have good data. Their rates may differ."""

    start: int
    end: int
    series: tuple[Series, ...]

    @property
    def duration(self) -> int:
        return self.end - self.start

    @property
    def detectors(self) -> tuple[str, ...]:
        return tuple(series.detector for series in self.series)

    def read(self, detector: int) -> Floats:
        """The samples of the first or second detector, at `series[detector].rate`."""
        return self.series[detector].read(self.start, self.end)

    def require_independent(self) -> None:
        """Refuse one detector's strain that is given as both."""
        (first, second), opening = self.series, (self.start, self.start + 1)
        if np.array_equal(first.read(*opening), second.read(*opening)):
            raise DataError(
                f"{first.detector} ({first.origin}) and {second.detector} ({second.origin}) hold "
                f"the same samples at GPS {self.start}. Two detectors' noise must be independent."
            )

    def crop(self, start: int, end: int) -> Self:
        def narrowed(series: Series) -> Series:
            # A view, so that sending a chunk to a worker does not copy the whole array.
            if isinstance(series.samples, np.ndarray):
                return attrs.evolve(series, start=start, samples=series.read(start, end))
            return series

        return attrs.evolve(self, start=start, end=end, series=tuple(map(narrowed, self.series)))

    def in_memory(self) -> Self:
        """The same strain, read or computed now, for use more than once."""
        span = self.start, self.end
        held = (attrs.evolve(s, start=self.start, samples=s.read(*span)) for s in self.series)
        return attrs.evolve(self, series=tuple(held))

    def slide(self, seconds: int) -> Self:
        """Pair the first detector with the second's data from `seconds` later."""
        first, second = self.series
        moved = attrs.evolve(second, start=second.start - seconds)
        return attrs.evolve(self, end=self.end - seconds, series=(first, moved))

    def chunks(self, chunking: Chunking) -> list["Chunk"]:
        """Near-equal chunks that between them own all but the segment's margins."""
        first, last = self.start + chunking.margin, self.end - chunking.margin
        if self.duration < chunking.shortest or last <= first:
            return []
        reach = chunking.margin + chunking.context
        return [
            Chunk(self.crop(max(self.start, a - reach), min(self.end, b + reach)), (a, b))
            for a, b in divide((first, last), chunking.longest)
        ]


@attrs.frozen
class Chunk:
    segment: Segment
    owned: Span
    """The time whose events are this chunk's to report."""


@attrs.frozen
class Strain:
    """The coincident data in a set of files, and an account of the rest."""

    segments: Sequence[Segment]
    lost: Mapping[str, Spans] = attrs.field(factory=dict)
    """All other time from the first sample to the last, by cause."""
    flags: Mapping[str, Spans] = attrs.field(factory=dict)
    """Time that is analysed but suspect, by the name of the events' column."""
    known: Mapping[str, float] = attrs.field(factory=dict)
    """The GPS time of each known event, by name."""
    checksums: Mapping[str, str] = attrs.field(factory=dict)
    """Each input's SHA-256, where the survey was kept."""
