"""How strain is cut into chunks, and how their analyses become one result."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs

from chirpsmith.errors import DataError
from chirpsmith.gw import spans
from chirpsmith.gw.strain import Chunk, Chunking, Strain
from chirpsmith.gw.triggers import Analysis, Triggers, stitch
from chirpsmith.protocols import DetectorPipeline

LOUDEST = 10


@attrs.frozen
class Coverage:
    """What becomes of every second of a search."""

    detectors: tuple[str, ...]
    owned: list[spans.Span]
    """By each chunk."""
    lost: dict[str, spans.Spans]
    flags: dict[str, spans.Spans]
    known: dict[str, float]


@attrs.frozen
class SearchResult:
    pipeline: str
    detectors: tuple[str, ...]
    triggers: Triggers
    analysed: spans.Spans
    lost: Mapping[str, spans.Spans]
    """All other time from the first sample to the last, by cause."""
    gates: Sequence[tuple[str, float]]
    background: Triggers | None
    """From the pipeline's own time slides, if it makes any."""
    background_seconds: float
    facts: Mapping[str, Any]
    folder: Path | None = None
    """Where the candidate table and the rest are, for a search that keeps its work."""

    @property
    def analysed_seconds(self) -> int:
        return spans.seconds(self.analysed)

    def as_json(self) -> dict[str, Any]:
        claims = self.triggers.stat[self.triggers.extra.get("claimed", [])]
        shown = max(LOUDEST, int((self.triggers.stat >= claims.min()).sum()) if len(claims) else 0)
        columns = {name: c.tolist() for name, c in self.triggers.loudest(shown).columns().items()}
        rows = zip(*columns.values(), strict=True)
        return {
            "pipeline": self.pipeline,
            "detectors": list(self.detectors),
            "events": [dict(zip(columns, row, strict=True)) for row in rows],
            "triggers": len(self.triggers),
            "claimed": len(claims),
            "analysed_seconds": self.analysed_seconds,
            **self.facts,
            "background_seconds": self.background_seconds,
            "analysed": self.analysed,
            "lost": dict(self.lost),
            "gates": [{"detector": detector, "time": time} for detector, time in self.gates],
            **({"results": str(self.folder)} if self.folder else {}),
        }


def lay_out(strain: Strain, chunking: Chunking) -> tuple[list[Chunk], Coverage]:
    chunks = [chunk for segment in strain.segments for chunk in segment.chunks(chunking)]
    owned = [chunk.owned for chunk in chunks]
    stretches = [(segment.start, segment.end) for segment in strain.segments]
    short = spans.union(s for s in stretches if spans.seconds([s]) < chunking.shortest)
    edges = spans.subtract(spans.union(stretches), spans.union([*owned, *short]))
    causes = {
        **strain.lost,
        f"in stretches shorter than the {chunking.shortest} s needed": short,
        f"within {chunking.margin} s of an end, which filtering spoils": edges,
    }
    lost = {cause: when for cause, when in causes.items() if when}
    if not chunks:
        account = "; ".join(f"{spans.seconds(when)} s: {cause}" for cause, when in lost.items())
        raise DataError(f"No time can be analysed in both detectors ({account or 'under 1 s'}).")
    detectors = strain.segments[0].detectors
    return chunks, Coverage(detectors, owned, lost, dict(strain.flags), dict(strain.known))


def analyse(pipeline: DetectorPipeline, chunk: Chunk, *, rankable: bool = False) -> Analysis:
    """One chunk's, with only its own gates, and with its coincidences if it is to be `rankable`."""
    chunk.segment.require_independent()
    analysis, (start, end) = pipeline.analyse(chunk.segment), chunk.owned
    gates = [gate for gate in analysis.gates if start <= gate[1] < end]
    return attrs.evolve(
        analysis, gates=gates, coincidences=analysis.coincidences if rankable else None
    )


def gather(name: str, coverage: Coverage, analyses: Sequence[Analysis]) -> SearchResult:
    """The triggers of all chunks, flagged, and their backgrounds pooled."""
    triggers = stitch([analysis.triggers for analysis in analyses], coverage.owned)
    flags = {column: spans.contains(when, triggers.time) for column, when in coverage.flags.items()}
    slid = [analysis.background for analysis in analyses if analysis.background is not None]
    return SearchResult(
        pipeline=name,
        detectors=coverage.detectors,
        triggers=triggers.with_columns(flags),
        analysed=spans.union(coverage.owned),
        lost=coverage.lost,
        gates=[gate for analysis in analyses for gate in analysis.gates],
        background=Triggers.join(slid) if slid else None,
        background_seconds=sum(analysis.background_seconds for analysis in analyses),
        facts=analyses[0].facts,
    )
