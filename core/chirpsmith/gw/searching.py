"""`search`: a pipeline over strain files."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from os import PathLike as _PathLike
from pathlib import Path
from typing import Any

import attrs

from chirpsmith import cluster, config, hooks, registry
from chirpsmith.errors import DataError, SettingsError
from chirpsmith.files import PathLike, refuse_overwrite
from chirpsmith.gw import spans
from chirpsmith.gw.reading import StrainSettings, read_strain
from chirpsmith.gw.significance import with_false_alarm_rates
from chirpsmith.gw.strain import Chunk, Series, Strain
from chirpsmith.gw.triggers import Analysis, Triggers, stitch, write_events
from chirpsmith.parallel import parallel_map
from chirpsmith.protocols import DetectorPipeline, Illustrator

DEFAULT_PIPELINE = "matched-filter"
LOUDEST = 10
PICTURE_SUFFIXES = (".png", ".pdf", ".svg")


@attrs.frozen
class SearchResult:
    pipeline: str
    detectors: tuple[str, ...]
    triggers: Triggers
    analysed: spans.Spans
    lost: Mapping[str, spans.Spans]
    """Time that is in some file but was not analysed, by cause."""
    gates: Sequence[tuple[str, float]]
    background: Triggers | None
    """From the pipeline's own time slides, if it makes any."""
    background_seconds: float
    facts: Mapping[str, Any]

    @property
    def analysed_seconds(self) -> int:
        return spans.seconds(self.analysed)

    def as_json(self) -> dict[str, Any]:
        columns = {name: c.tolist() for name, c in self.triggers.loudest(LOUDEST).columns().items()}
        rows = zip(*columns.values(), strict=True)
        return {
            "pipeline": self.pipeline,
            "detectors": list(self.detectors),
            "events": [dict(zip(columns, row, strict=True)) for row in rows],
            "triggers": len(self.triggers),
            "analysed_seconds": self.analysed_seconds,
            **self.facts,
            "background_seconds": self.background_seconds,
            "analysed": self.analysed,
            "lost": dict(self.lost),
            "gates": [{"detector": detector, "time": time} for detector, time in self.gates],
        }


def search(
    files: PathLike | Iterable[PathLike | Series],
    *,
    pipeline: PathLike | None = None,
    out: PathLike | None = None,
    plot: PathLike | None = None,
    force: bool = False,
    device: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    unconfined: bool = False,
    settings: config.Settings | None = None,
) -> SearchResult:
    """Search strain with a pipeline: a plugin's name, or a `.py` file.

    The events are written to `out`, and a picture of the loudest to `plot`.
    """
    sections = config.sections(settings)
    name, chosen = choose_pipeline(pipeline, sections, unconfined, device)
    reading = config.build(StrainSettings, sections["strain"], "strain")
    if plot and not isinstance(chosen, Illustrator):
        raise SettingsError(f"The {name} pipeline makes no plots.")
    if plot and Path(plot).suffix not in PICTURE_SUFFIXES:
        raise SettingsError(f"--plot must end in {' or '.join(PICTURE_SUFFIXES)}.")
    for path in filter(None, (out, plot)):
        refuse_overwrite(Path(path), force)
    strain = read_strain([files] if isinstance(files, str | _PathLike) else files, reading)
    with cluster.connected(scheduler):
        result = run_pipeline(name, chosen, strain, workers)
    if result.background is not None:
        seconds = result.background_seconds
        slides = seconds / result.analysed_seconds
        rated = with_false_alarm_rates(result.triggers, result.background, seconds, slides)
        result = attrs.evolve(result, triggers=rated)
    if out:
        facts = {"pipeline": name, "analysed_seconds": result.analysed_seconds}
        write_events(out, result.triggers, facts)
    if plot:
        _plot_loudest(chosen, strain, result.triggers, Path(plot))
    return result


def _plot_loudest(pipeline: Any, strain: Strain, triggers: Triggers, path: Path) -> None:
    event = triggers.loudest(1)
    for segment in strain.segments:
        for chunk in segment.chunks(pipeline.chunking):
            if spans.contains([chunk.owned], event.time).any():
                pipeline.plot(chunk.segment, event, path)
                return
    hooks.notice("There is no event to plot.")


def choose_pipeline(
    choice: PathLike | None,
    sections: Mapping[str, Mapping[str, Any]],
    unconfined: bool,
    device: str | None,
) -> tuple[str, DetectorPipeline]:
    """The pipeline that a name or program file, and the settings, ask for."""
    section = config.merge(
        sections["pipeline"], {"name": choice, "device": None if device == "cpu" else device}
    )
    label = str(section.get("name", DEFAULT_PIPELINE))
    if label.endswith(".py"):
        own = {"name": "program", "path": label, "sandbox": section.pop("sandbox", None)}
        section = config.merge(own, {"search": {k: v for k, v in section.items() if k != "name"}})
    if section.get("name") == "program":
        waiver = {"sandbox.unconfined": unconfined or None}
        section = config.merge({"sandbox": sections["sandbox"]}, section, waiver)
    return label, registry.choose("pipeline", section, DEFAULT_PIPELINE)[1]


def run_pipeline(
    name: str,
    pipeline: DetectorPipeline,
    strain: Strain,
    workers: int | None,
    task: str = "Searching",
) -> SearchResult:
    chunking = pipeline.chunking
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
    analyses = parallel_map(partial(_analyse, pipeline), chunks, workers, task)
    triggers = stitch([analysis.triggers for analysis in analyses], owned)
    flags = {column: spans.contains(when, triggers.time) for column, when in strain.flags.items()}
    slid = [analysis.background for analysis in analyses if analysis.background is not None]
    return SearchResult(
        pipeline=name,
        detectors=strain.segments[0].detectors,
        triggers=Triggers.from_columns(triggers.columns() | flags),
        analysed=spans.union(owned),
        lost=lost,
        gates=[gate for analysis in analyses for gate in analysis.gates],
        background=Triggers.join(slid) if slid else None,
        background_seconds=sum(analysis.background_seconds for analysis in analyses),
        facts=analyses[0].facts,
    )


def _analyse(pipeline: DetectorPipeline, chunk: Chunk) -> Analysis:
    analysis = pipeline.analyse(chunk.segment)
    start, end = chunk.owned
    return attrs.evolve(analysis, gates=[g for g in analysis.gates if start <= g[1] < end])
