"""Searching the chunks that a work folder still lacks."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import attrs

from chirpsmith import config, hooks
from chirpsmith.files import PathLike
from chirpsmith.gw.bulk import chunks, provenance
from chirpsmith.gw.bulk.folder import Manifest, Shard, WorkFolder, shard_numbers
from chirpsmith.gw.reading import read_strain
from chirpsmith.gw.results import analyse, lay_out
from chirpsmith.gw.strain import Chunk, Series, Strain
from chirpsmith.gw.strain_settings import StrainSettings
from chirpsmith.gw.survey import Surveyor, checksum
from chirpsmith.parallel import parallel_map
from chirpsmith.protocols import DetectorPipeline


@attrs.frozen
class ShardResult:
    folder: Path
    shard: Shard
    chunks: int
    """The shard's own."""
    resumed: int
    """How many of those were done already."""
    pending: int
    """How many the whole search still lacks."""

    def as_json(self) -> dict[str, Any]:
        counts = {"chunks": self.chunks, "resumed": self.resumed, "pending": self.pending}
        return {"work": str(self.folder), "shard": str(self.shard), **counts}


def fill(
    folder: WorkFolder,
    shard: Shard,
    sources: Iterable[PathLike | Series],
    reading: StrainSettings,
    name: str,
    pipeline: DetectorPipeline,
    workers: int | None,
) -> tuple[Strain, ShardResult]:
    method = provenance.pipeline_identity(pipeline)
    folder.admit(method)
    surveyor = Surveyor(workers, folder.surveys, (shard.number - 1) / shard.count)
    strain = read_strain(sources, reading, surveyor)
    everything, coverage = lay_out(strain, pipeline.chunking)
    lists = (*reading.vetoes, *reading.known_events)
    record = {
        "versions": provenance.versions(),
        "settings": {
            "pipeline": {"name": name, **config.unstructure(pipeline)},
            "strain": config.unstructure(reading),
        },
        "sha256": {**strain.checksums, **{str(path): checksum(path) for path in lists}},
    }
    data = provenance.data_identity(strain.checksums, coverage)
    folder.claim(Manifest(name, method, data, record, coverage))
    if shard.count > 1:
        folder.note(shard)
    numbers = shard_numbers(coverage.owned, shard.count)
    ours = {c.owned: c for c, n in zip(everything, numbers, strict=True) if n == shard.number}
    waiting = [ours[span] for span in folder.pending(list(ours))]
    if resumed := len(ours) - len(waiting):
        hooks.notice(f"Resuming, with {resumed} of {len(ours)} chunks done.")
    if waiting:
        parallel_map(partial(_keep, folder, pipeline), waiting, workers, "Searching")
    pending = len(folder.pending(coverage.owned))
    return strain, ShardResult(folder.path, shard, len(ours), resumed, pending)


def _keep(folder: WorkFolder, pipeline: DetectorPipeline, chunk: Chunk) -> None:
    if not chunks.is_whole(path := folder.chunk(chunk.owned)):  # another job may have done it since
        chunks.write_chunk(path, analyse(pipeline, chunk, rankable=True))
