"""`search`: a pipeline over strain files."""

from collections.abc import Iterable
from functools import partial
from os import PathLike as _PathLike
from pathlib import Path
from typing import Any

from chirpsmith import cluster, config, hooks
from chirpsmith.errors import SettingsError
from chirpsmith.files import PathLike, reserved_outputs
from chirpsmith.gw import spans
from chirpsmith.gw.bulk.filtering import ShardResult, fill
from chirpsmith.gw.bulk.folder import Shard, WorkFolder
from chirpsmith.gw.bulk.merging import merge
from chirpsmith.gw.candidates import CandidatesSettings, assess
from chirpsmith.gw.choosing import choose_pipeline
from chirpsmith.gw.locating import refuse_replacing
from chirpsmith.gw.reading import read_strain
from chirpsmith.gw.results import SearchResult as SearchResult
from chirpsmith.gw.results import analyse, gather, lay_out
from chirpsmith.gw.strain import Series, Strain
from chirpsmith.gw.strain_settings import StrainSettings
from chirpsmith.gw.survey import Surveyor
from chirpsmith.gw.triggers import Triggers, write_events
from chirpsmith.parallel import parallel_map
from chirpsmith.protocols import DetectorPipeline, Illustrator

PICTURE_SUFFIXES = (".png", ".pdf", ".svg")
_WORTH_KEEPING_SECONDS = 6 * 3600

Sources = PathLike | Iterable[PathLike | Series]


def search(
    files: Sources,
    *,
    pipeline: PathLike | None = None,
    out: PathLike | None = None,
    plot: PathLike | None = None,
    work: PathLike | None = None,
    force: bool = False,
    device: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    unconfined: bool = False,
    settings: config.Settings | None = None,
) -> SearchResult:
    """Search strain with a pipeline: a plugin's name, or a `.py` file.

    The events are written to `out`, and a picture of the loudest to `plot`. With the folder `work`
    each chunk is kept there, the same call resumes, and `work/results` gets what a paper needs.
    """
    sections = config.sections(settings)
    name, chosen = choose_pipeline(pipeline, sections, unconfined, device)
    reading = config.build(StrainSettings, sections["strain"], "strain")
    claims = config.build(CandidatesSettings, sections["candidates"], "candidates")
    if plot and not isinstance(chosen, Illustrator):
        raise SettingsError(f"The {name} pipeline makes no plots.")
    require_picture(plot)
    files = list(_listed(files))
    with reserved_outputs([out, plot], force):
        refuse_replacing([out, plot], files)
        if work:
            with cluster.connected(scheduler):
                folder = WorkFolder(Path(work))
                strain, _ = fill(folder, Shard(), files, reading, name, chosen, workers)
            lists = {"known_events": reading.known_events}
            result = merge(work, force=force, settings=sections | {"strain": lists})
        else:
            strain = read_strain(files, reading, Surveyor(workers))
            with cluster.connected(scheduler):
                result = _in_memory(name, chosen, strain, claims, workers)
        if out:
            facts = {"pipeline": name, "analysed_seconds": result.analysed_seconds}
            write_events(out, result.triggers, facts)
        if plot:
            _plot_loudest(chosen, strain, result.triggers, Path(plot))
    return result


def _in_memory(
    name: str,
    pipeline: DetectorPipeline,
    strain: Strain,
    claims: CandidatesSettings,
    workers: int | None,
) -> SearchResult:
    chunks, coverage = lay_out(strain, pipeline.chunking)
    if spans.seconds(coverage.owned) > _WORTH_KEEPING_SECONDS:
        hooks.notice("With --work DIR, a search this long could be resumed if it is stopped.")
    analyses = parallel_map(partial(analyse, pipeline), chunks, workers, "Searching")
    return assess(gather(name, coverage, analyses), coverage, claims)


def search_shard(
    files: Sources,
    *,
    work: PathLike,
    shard: str,
    pipeline: PathLike | None = None,
    device: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    unconfined: bool = False,
    settings: config.Settings | None = None,
) -> ShardResult:
    """Do the part `I/N` of a search in the folder `work`, for `merge` to join to the others.

    Every shard is given all the files and the same settings. They may run at once, or in any order.
    """
    sections, part = config.sections(settings), Shard.parse(shard)
    name, chosen = choose_pipeline(pipeline, sections, unconfined, device)
    reading = config.build(StrainSettings, sections["strain"], "strain")
    with cluster.connected(scheduler):
        return fill(WorkFolder(Path(work)), part, _listed(files), reading, name, chosen, workers)[1]


def require_picture(plot: PathLike | None) -> None:
    if plot and Path(plot).suffix not in PICTURE_SUFFIXES:
        raise SettingsError(f"--plot must end in {' or '.join(PICTURE_SUFFIXES)}.")


def run_pipeline(
    name: str,
    pipeline: DetectorPipeline,
    strain: Strain,
    workers: int | None,
    task: str = "Searching",
) -> SearchResult:
    """Triggers and the pooled background, with no rates yet."""
    chunks, coverage = lay_out(strain, pipeline.chunking)
    return gather(name, coverage, parallel_map(partial(analyse, pipeline), chunks, workers, task))


def _listed(files: Sources) -> Iterable[PathLike | Series]:
    return [files] if isinstance(files, str | _PathLike) else files


def _plot_loudest(pipeline: Any, strain: Strain, triggers: Triggers, path: Path) -> None:
    event = triggers.loudest(1)
    for segment in strain.segments:
        for chunk in segment.chunks(pipeline.chunking):
            if spans.contains([chunk.owned], event.time).any():
                pipeline.plot(chunk.segment, event, path)
                return
    hooks.notice("There is no event to plot.")
