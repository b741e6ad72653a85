"""`merge`: a work folder's chunks as one candidate table, against their pooled background."""

from collections.abc import Mapping
from functools import partial as bound
from pathlib import Path
from typing import Any

import attrs

from chirpsmith import config, hooks
from chirpsmith.errors import DataError, SettingsError
from chirpsmith.files import PathLike, read_text
from chirpsmith.gw import catalogue, spans
from chirpsmith.gw.bulk import chunks, provenance, vetoing
from chirpsmith.gw.bulk.folder import Manifest, WorkFolder
from chirpsmith.gw.bulk.publishing import Results
from chirpsmith.gw.candidates import CandidatesSettings, assess
from chirpsmith.gw.choosing import choose_pipeline
from chirpsmith.gw.results import Coverage, SearchResult
from chirpsmith.gw.strain_settings import StrainSettings
from chirpsmith.gw.survey import checksum
from chirpsmith.gw.triggers import Analysis
from chirpsmith.parallel import parallel_map
from chirpsmith.protocols import Statistic

_LISTED_SHARDS = 10


def merge(
    work: PathLike,
    *,
    statistic: PathLike | None = None,
    out: PathLike | None = None,
    partial: bool = False,
    force: bool = False,
    workers: int | None = None,
    unconfined: bool = False,
    settings: config.Settings | None = None,
) -> SearchResult:
    """Write the results of the search in `work` to the folder `out`. No strain is read.

    `statistic` is a file that defines `rank(f)`, to rank the stored coincidences anew. With
    `partial`, chunks that are not done count as lost. Further `strain.vetoes` cut their time.
    """
    sections, folder = config.sections(settings), WorkFolder(Path(work))
    options = config.build(CandidatesSettings, sections["candidates"], "candidates")
    reading = config.build(StrainSettings, sections["strain"], "strain")
    manifest = folder.manifest()
    vetoing.refuse_others(reading, sections["strain"], manifest)
    coverage = _done(folder, manifest.coverage, partial)
    added = catalogue.known_events(
        reading.known_events, coverage.owned[0][0], coverage.owned[-1][1]
    )
    coverage = attrs.evolve(coverage, known=coverage.known | added)
    cuts = vetoing.LateCuts.of(reading, coverage)
    record = {
        "search": manifest.provenance | {"identity": manifest.method},
        "merge": {
            "versions": provenance.versions(),
            "settings": {"candidates": config.unstructure(options)},
            "known_events": coverage.known,
            "chunks": len(coverage.owned),
            **({"cut": cuts.lost} if cuts.lost else {}),
        },
    }
    name, ranker, label = manifest.pipeline, None, "results"
    if statistic:
        path, limits = Path(statistic), {"pipeline": {}, "sandbox": sections["sandbox"]}
        ranker = _ranker(path, manifest, limits, unconfined)
        name, label = f"{name} ranked by {path.name}", f"results-{path.stem}"
        record["merge"]["statistic"] = {"name": path.name, "sha256": checksum(path)}
    label += "-vetoed" * bool(cuts.lost) + "-partial" * (coverage.owned != manifest.coverage.owned)
    results = Results(Path(out or folder.path / label), record, force)
    results.refuse_others()
    paths = list(map(folder.chunk, coverage.owned))
    if ranker:
        analyses = parallel_map(bound(_ranked, ranker), paths, workers, "Ranking")
    else:
        analyses = list(map(chunks.read_chunk, paths))
    result = cuts.gather(name, analyses)
    del analyses  # the background is most of the memory
    result = assess(result, coverage, options)
    results.write(result)
    return attrs.evolve(result, folder=results.folder)


def _done(folder: WorkFolder, coverage: Coverage, partial: bool) -> Coverage:
    pending = set(folder.pending(coverage.owned))
    if not pending:
        return coverage
    if partial and len(pending) < len(coverage.owned):
        owned = [span for span in coverage.owned if span not in pending]
        lost = coverage.lost | {"not searched yet": spans.union(pending)}
        return attrs.evolve(coverage, owned=owned, lost=lost)
    shards = list(map(str, folder.unfinished_shards(coverage.owned)))
    listed = ", ".join(shards[:_LISTED_SHARDS]) + ", ..." * (len(shards) > _LISTED_SHARDS)
    raise DataError(
        f"{folder.path} lacks {len(pending)} of its {len(coverage.owned)} chunks. Run the search "
        f"again{f' with --shard {listed}' * bool(shards)}, or pass --partial."
    )


def _ranker(
    path: Path, manifest: Manifest, sections: Mapping[str, Mapping[str, Any]], unconfined: bool
) -> Statistic:
    from chirpsmith.gw import programs  # it loads Numba, which a plain merge does not need

    program = choose_pipeline(path, sections, unconfined, None)[1] if path.suffix == ".py" else None
    if not isinstance(program, Statistic):
        raise SettingsError(f"--statistic takes a .py file that defines rank(f), not {path}.")
    wanted = programs.read_header(read_text(path), str(path)).get("pipeline", {})
    for name, value in config.flattened(wanted, "pipeline.").items():
        used = manifest.method.get(name, value)
        if ("" if used is None else used) != value:  # a header has no null
            hooks.notice(f"{path.name} was made for {name}={value}, and the search used {used}.")
    return program


def _ranked(ranker: Statistic, path: Path) -> Analysis:
    found = chunks.read_chunk(path, rankable=True).coincidences
    if found is None:
        raise DataError("This search's pipeline keeps no coincidences, so none can be ranked anew.")
    return attrs.evolve(found.ranked(ranker.rank(found.features)), coincidences=None)
