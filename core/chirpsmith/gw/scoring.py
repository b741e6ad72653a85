"""`score`: how sensitive a pipeline, or a pair of events files, is on a data set."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from attrs import field, frozen

from chirpsmith import cluster, config, registry
from chirpsmith.config import doc, within
from chirpsmith.errors import DataError, SettingsError, blaming
from chirpsmith.files import PathLike
from chirpsmith.gw import spans
from chirpsmith.gw.choosing import choose_pipeline
from chirpsmith.gw.datasets import DataSet, Findings, Truth
from chirpsmith.gw.searching import run_pipeline
from chirpsmith.gw.strain import Strain
from chirpsmith.gw.triggers import Triggers, read_events
from chirpsmith.protocols import DetectorPipeline, FitnessMetric

if TYPE_CHECKING:
    from chirpsmith.discovery.records import Score

SLIDE_STEP_SECONDS = 3


@frozen
class ScoringSettings:
    slides: int = field(
        default=0,
        validator=within(0, 1000),
        metadata=doc("Further runs on the background, each with the second detector shifted."),
    )
    entries: dict[str, dict[str, Any]] = field(
        factory=dict,
        hash=False,
        metadata=doc("Further `pipeline` settings, under the --pipeline that they are for."),
    )

    def choose(
        self,
        entry: PathLike | None,
        sections: Mapping[str, Mapping[str, Any]],
        unconfined: bool,
        device: str | None,
    ) -> tuple[str, DetectorPipeline]:
        """`choose_pipeline`, with the entry's own settings over the `pipeline` section."""
        section = config.merge(sections["pipeline"], {"name": entry}, self.entries.get(str(entry)))
        return choose_pipeline(None, {**sections, "pipeline": section}, unconfined, device)


def score(
    folder: PathLike,
    *,
    pipeline: PathLike | None = None,
    events: Sequence[PathLike] | None = None,
    metric: str | None = None,
    far: Sequence[float] | None = None,
    device: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    unconfined: bool = False,
    settings: config.Settings | None = None,
) -> Score:
    """Score a `pipeline`, or the `events` (foreground file, background file) of any search.

    `far` lists the false-alarm rates, per month, at which `details` gives distances.
    """
    sections = config.sections(settings, {"metric.name": metric, "metric.far": far or None})
    if bool(events) == bool(pipeline or (not events and "name" in sections["pipeline"])):
        raise SettingsError("Give either --pipeline NAME or --events FG.hdf BG.hdf.")
    _, judge = registry.choose("metric", sections["metric"], "sensitivity")
    options = config.build(ScoringSettings, sections["scoring"], "scoring")
    if events and options.slides:
        raise SettingsError("scoring.slides needs a pipeline to run again; events cannot be slid.")
    data = DataSet(Path(folder))
    truth = data.truth()
    if events:
        foreground, background = (_events_in(path, truth) for path in events)
        return judged(judge, Findings(foreground, background, spans.seconds(truth.segments)), truth)
    name, chosen = options.choose(pipeline, sections, unconfined, device)
    strains = data.strain("foreground"), data.strain("background")
    with cluster.connected(scheduler):
        return judged(judge, run_on(*strains, name, chosen, options.slides, workers), truth)


def judged(metric: FitnessMetric[Any, Any], findings: Findings, truth: Truth) -> Score:
    with blaming(f"The metric {type(metric).__name__}"):
        return metric.score(findings, truth)


def run_on(
    foreground: Strain,
    background: Strain,
    name: str,
    pipeline: DetectorPipeline,
    slides: int,
    workers: int | None,
    sparing: bool = False,
) -> Findings:
    """Search both halves of a data set. If `sparing`, a pipeline that slides is not slid again."""
    found = run_pipeline(name, pipeline, foreground, workers, "Foreground")
    slides *= not (sparing and found.background is not None)
    noise = _background(name, pipeline, background, slides, workers)
    return Findings(found.triggers, *noise)


def _events_in(path: PathLike, truth: Truth) -> Triggers:
    events = read_events(path)
    if len(events) and not spans.contains(truth.searched, events.time).any():
        raise DataError(f"No event in {path} lies in the time of this data set.")
    return events


def _background(
    name: str, pipeline: DetectorPipeline, strain: Strain, slides: int, workers: int | None
) -> tuple[Triggers, float]:
    """The false alarms of the unslid noise and of every slide, and their total live time."""
    parts, seconds = [], 0.0
    for slide in range(slides + 1):
        shifted = [segment.slide(slide * SLIDE_STEP_SECONDS) for segment in strain.segments]
        if slide and max(segment.duration for segment in shifted) < pipeline.chunking.shortest:
            break
        task = f"Slide {slide}" if slide else "Background"
        result = run_pipeline(name, pipeline, Strain(shifted), workers, task)
        found = [result.triggers, *([result.background] if result.background is not None else [])]
        parts += [Triggers(each.time, each.stat, each.var) for each in found]
        # Margins count as live time, as in the challenge, since signals in them count as missed.
        seconds += sum(max(segment.duration, 0) for segment in shifted) + result.background_seconds
    return Triggers.join(parts), seconds
