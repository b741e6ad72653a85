"""The `strain` section of the settings: which detectors, channels and time to use."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal

from attrs import field, fields, frozen

from chirpsmith.config import doc, within
from chirpsmith.gw import catalogue, spans
from chirpsmith.gw.spans import Spans
from chirpsmith.gw.timetables import GPS_RANGE, read_vetoes


@frozen
class StrainSettings:
    detectors: tuple[str, ...] = field(
        default=(), metadata=doc("The two detectors to use; H1 and L1 where there are more.")
    )
    channels: tuple[str, ...] = field(
        default=(), metadata=doc("The channels to read, where a file has several candidates.")
    )
    require: tuple[str, ...] = field(
        default=("DATA", "CBC_CAT1"),
        metadata=doc("The quality bits that analysed time must pass, where files have masks."),
    )
    vetoes: tuple[Path, ...] = field(
        default=(), metadata=doc("Segment lists of time to cut, with a GPS start and end a line.")
    )
    start: int | None = field(
        default=None, validator=within(0, GPS_RANGE[1]), metadata=doc("Use no earlier GPS second.")
    )
    end: int | None = field(
        default=None, validator=within(0, GPS_RANGE[1]), metadata=doc("Stop at this GPS second.")
    )
    known_events: tuple[Path, ...] = field(
        default=(), metadata=doc("Lists of GPS times and names, besides the events of O1 to O3.")
    )
    signals: Literal["keep", "cut"] = field(
        default="keep",
        metadata=doc("`keep` or `cut` known events and hardware injections; noise has them cut."),
    )

    def __attrs_post_init__(self) -> None:
        if self.detectors and not len(self.detectors) == len(set(self.detectors)) == 2:
            raise ValueError("detectors must name two detectors, such as H1,V1")
        if self.end is not None and self.end <= (self.start or 0):
            raise ValueError("end must be later than start")

    def bounds(self, held: Spans) -> spans.Span:
        """The time to account for: that asked for, or from the first to the last that is held."""
        start = held[0][0] if self.start is None else self.start
        return start, held[-1][1] if self.end is None else self.end

    def lists(self, files: Iterable[Path]) -> list[Path]:
        """All the lists of times that bear on these files."""
        return [*self.vetoes, *self.known_events, *catalogue.lists_beside(files)]

    def known(self, files: Iterable[Path], span: spans.Span) -> catalogue.Known:
        return catalogue.known_events([*catalogue.lists_beside(files), *self.known_events], *span)

    def vetoed(self, pair: Sequence[str]) -> Iterator[tuple[str, Spans]]:
        return ((f"vetoed by {path.name}", read_vetoes(path, pair)) for path in self.vetoes)

    def unwanted(self, pair: Sequence[str], held: Spans) -> list[tuple[str, Spans]]:
        """What the range and the vetoes would take from time that is chosen already."""
        outside = spans.subtract(held, spans.union([self.bounds(held)]))
        return [("outside the range", outside), *self.vetoed(pair)]

    def cuts(self, pair: Sequence[str], known: catalogue.Known) -> Iterator[tuple[str, Spans]]:
        """The time that the user does not want, by cause."""
        yield from self.vetoed(pair)
        if self.signals == "cut":
            yield "round a known event", catalogue.masks(known)


@frozen
class NoiseSettings(StrainSettings):
    """For strain that serves as noise, where a real signal would count as a false alarm."""

    signals: Literal["keep", "cut"] = field(
        default="cut", metadata=fields(StrainSettings).signals.metadata
    )
