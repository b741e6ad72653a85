"""The one pass over every sample that comes before a search: for gaps, scales and checksums."""

import hashlib
import json
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

import attrs
import cattrs

from chirpsmith.caching import file_key
from chirpsmith.errors import DataError
from chirpsmith.files import read_json, write_text
from chirpsmith.gw import joining
from chirpsmith.gw.formats import is_frames, read_channels
from chirpsmith.gw.formats.channels import Channel
from chirpsmith.gw.formats.frames import FrameChannel
from chirpsmith.gw.spans import Spans
from chirpsmith.gw.strain import Series
from chirpsmith.parallel import parallel_map

Job = TypeVar("Job")
Found = TypeVar("Found")

_VERSION = 1
_SAMPLES_AT_ONCE = 2**20


@attrs.frozen
class Holding:
    """What will be used of one file, or one series in memory."""

    path: Path | None
    pieces: Sequence[Series]
    channels: Sequence[str] = ()

    @property
    def name(self) -> str:
        first = self.pieces[0]
        return str(self.path.absolute()) if self.path else f"{first.detector} from {first.start}"


@attrs.frozen
class Survey:
    gaps: list[Spans]
    """For each piece, its unusable seconds."""
    levels: list[joining.Levels]
    sha256: str = ""


@attrs.frozen
class Surveyor:
    workers: int | None = 1
    folder: Path | None = None
    """Where surveys are kept. Only those that are kept have checksums."""
    begin: float = 0.0
    """How far through the files to begin, so that jobs with one folder share the work."""

    def channels(self, paths: Sequence[Path]) -> list[Sequence[Channel]]:
        """What each file holds. Only frames are slow enough to share out, and to keep."""
        frames = list(filter(is_frames, paths))
        listed = self._map(partial(_frame_channels, self.folder), frames, "Listing frames")
        known = dict(zip(frames, listed, strict=True))
        return [known.get(path) or read_channels(path) for path in paths]

    def survey(self, holdings: Sequence[Holding]) -> list[Survey]:
        one = partial(_kept_survey, self.folder) if self.folder else _scanned
        if not all(holding.path for holding in holdings):
            return list(map(one, holdings))
        return self._map(one, holdings, "Scanning")

    def _map(self, one: Callable[[Job], Found], jobs: Sequence[Job], task: str) -> list[Found]:
        if len(jobs) <= 2:
            return list(map(one, jobs))
        first = int(self.begin * len(jobs))
        done = parallel_map(one, [*jobs[first:], *jobs[:first]], self.workers, task)
        return done[len(done) - first :] + done[: len(done) - first]


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _frame_channels(folder: Path | None, path: Path) -> Sequence[Channel]:
    if folder is None:
        return read_channels(path)
    key = [file_key([path]), str(path.absolute())]
    return _kept(folder, key, list[FrameChannel], partial(read_channels, path))


def _scanned(holding: Holding) -> Survey:
    return Survey(
        list(map(joining.gaps, holding.pieces)), list(map(joining.levels, holding.pieces))
    )


def _kept_survey(folder: Path, holding: Holding) -> Survey:
    if (path := holding.path) is None:
        samples, digest = holding.pieces[0].samples, hashlib.sha256()
        for first in range(0, len(samples), _SAMPLES_AT_ONCE):
            digest.update(samples[first : first + _SAMPLES_AT_ONCE].tobytes())
        return attrs.evolve(_scanned(holding), sha256=digest.hexdigest())
    pieces = [(piece.detector, piece.span) for piece in holding.pieces]
    key = [file_key([path]), pieces, holding.channels]
    return _kept(
        folder, key, Survey, lambda: attrs.evolve(_scanned(holding), sha256=checksum(path))
    )


def _kept(folder: Path, key: object, kind: type[Found], make: Callable[[], object]) -> Found:
    path = folder / f"{hashlib.sha256(json.dumps(key).encode()).hexdigest()[:24]}.json"
    try:
        found = read_json(path, _VERSION)["found"]
    except DataError:  # not made yet
        found = cattrs.unstructure(make(), kind)
        write_text(path, json.dumps({"format_version": _VERSION, "found": found}))
    return cattrs.structure(found, kind)
