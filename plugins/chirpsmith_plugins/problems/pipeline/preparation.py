"""Making the `pipeline` problem's data once, and keeping it in the cache."""

import hashlib
import json
import operator
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import attrs
import cattrs
import numpy as np

import chirpsmith.gw
from chirpsmith import config
from chirpsmith.errors import DataError
from chirpsmith.files import cached
from chirpsmith.gw.datasets import DataSet, Injections
from chirpsmith.gw.programs import ProgramInput
from chirpsmith.gw.simulation.recipes import Recipe, choose_waveform, recipes
from chirpsmith.gw.simulation.settings import SimulationSettings
from chirpsmith.gw.sources import Table
from chirpsmith.gw.strain import Segment
from chirpsmith.parallel import parallel_map
from chirpsmith_plugins.problems.pipeline.splits import StoredChunk, StrainSplit

SHARES = {"train": 0.375, "validation": 0.25, "test": 0.375}
_FEWEST_CHUNKS = 8

Stored = tuple[list[StoredChunk], Table]


@attrs.frozen
class Preparation:
    given: ProgramInput
    with_background: bool
    workers: int

    def simulated(self, settings: SimulationSettings) -> dict[str, StrainSplit]:
        """Splits with our own injections, in simulated noise or in that of `settings.noise`."""

        def jobs(folder: Path) -> list[Callable[[], Stored]]:
            plan = recipes(settings, choose_waveform({}, settings.dataset))
            return [partial(self._store_recipe, folder, recipe) for recipe in plan]

        files = [
            *map(Path, settings.noise),
            *sorted(settings.psds.glob("*/*") if settings.psds else []),
        ]
        return self._splits(config.unstructure(settings), files, jobs)

    def as_given(self, data: DataSet) -> dict[str, StrainSplit]:
        """Splits of a data set, with its own injections."""

        def jobs(folder: Path) -> list[Callable[[], Stored]]:
            segments = [(s, True) for s in data.strain("foreground").segments]
            if self.with_background:
                segments += [(s, False) for s in data.strain("background").segments]
            strain = [partial(self._store_segments, folder, [pair], {}) for pair in segments]
            return [*strain, partial(self._store_segments, folder, [], data.injections().table)]

        return self._splits("as given", DataSet.files(data.folder), jobs)

    def _splits(
        self,
        recipe: Any,
        files: Sequence[Path],
        jobs: Callable[[Path], list[Callable[[], Stored]]],
    ) -> dict[str, StrainSplit]:
        def build(folder: Path) -> None:
            stored = parallel_map(operator.call, jobs(folder), self.workers, "Preparing data")
            chunks = sorted((c for part, _ in stored for c in part), key=_in_order)
            tables = [table for _, table in stored if table]
            table: Any = {name: np.concatenate([t[name] for t in tables]) for name in tables[0]}
            np.savez(folder / "injections.npz", **table)
            (folder / "chunks.json").write_text(json.dumps(cattrs.unstructure(chunks)))

        stamps = [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in files]
        key = [recipe, stamps, config.unstructure(self.given), self.with_background, _code_key()]
        folder = cached("pipeline-data", key, build)
        listed = json.loads((folder / "chunks.json").read_text())
        with np.load(folder / "injections.npz") as table:
            injections = Injections(dict(table))
        shares = _share_out(cattrs.structure(listed, list[StoredChunk]))
        return {n: StrainSplit(folder, c, self.given.rate, injections) for n, c in shares.items()}

    def _store_recipe(self, folder: Path, recipe: Recipe) -> Stored:
        made = recipe.make()
        segments = [(made.foreground, True), (made.background, False)][: 1 + self.with_background]
        return self._store_segments(folder, segments, made.injections)

    def _store_segments(
        self, folder: Path, segments: Sequence[tuple[Segment, bool]], injections: Table
    ) -> Stored:
        stored = []
        for segment, foreground in segments:
            for chunk in segment.chunks(self.given.chunking):
                prepared = self.given.prepare(chunk.segment)
                name = f"{prepared.start}-{'foreground' if foreground else 'background'}.npy"
                np.save(folder / name, prepared.strain)
                whole = (segment.start, segment.end)
                stored.append(StoredChunk(name, prepared.start, chunk.owned, whole, foreground))
        return stored, injections


def _in_order(chunk: StoredChunk) -> tuple[int, bool]:
    return chunk.start, not chunk.foreground


def _share_out(chunks: Sequence[StoredChunk]) -> Mapping[str, list[StoredChunk]]:
    """Three successive stretches of time."""
    starts = sorted({chunk.start for chunk in chunks})
    if len(starts) < _FEWEST_CHUNKS:
        raise DataError(
            f"Discovery needs {_FEWEST_CHUNKS} chunks of data to split, about an hour; "
            f"there are {len(starts)}."
        )
    cuts = np.rint(np.cumsum(list(SHARES.values())) * len(starts)).astype(int)[:-1]
    parts = dict(zip(SHARES, map(set, np.split(starts, cuts)), strict=True))
    return {name: [c for c in chunks if c.start in part] for name, part in parts.items()}


def _code_key() -> list[str]:
    """Changes with the code that makes the data, so that the cache is never stale."""
    sources = [*sorted(Path(chirpsmith.gw.__file__).parent.rglob("*.py")), Path(__file__)]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
    return [digest, *map(version, ("chirpsmith", "lalsuite", "numpy"))]
