"""The one pass over every sample that comes before a search: for gaps, and for checksums."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import attrs
import cattrs

from chirpsmith.caching import file_key
from chirpsmith.errors import DataError
from chirpsmith.files import read_json, write_text
from chirpsmith.gw import joining
from chirpsmith.gw.spans import Spans
from chirpsmith.gw.strain import Series
from chirpsmith.parallel import parallel_map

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
    sha256: str = ""


@attrs.frozen
class Surveyor:
    workers: int | None = 1
    folder: Path | None = None
    """Where surveys are kept. Only those that are kept have checksums."""
    begin: float = 0.0
    """How far through the files to begin, so that jobs with one folder share the work."""

    def survey(self, holdings: Sequence[Holding]) -> list[Survey]:
        one = partial(_kept, self.folder) if self.folder else _scanned
        if len(holdings) <= 2 or not all(holding.path for holding in holdings):
            return list(map(one, holdings))
        first = int(self.begin * len(holdings))
        done = parallel_map(one, [*holdings[first:], *holdings[:first]], self.workers, "Scanning")
        return done[len(done) - first :] + done[: len(done) - first]


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _scanned(holding: Holding) -> Survey:
    return Survey([joining.gaps(piece) for piece in holding.pieces])


def _kept(folder: Path, holding: Holding) -> Survey:
    if holding.path is None:
        samples, digest = holding.pieces[0].samples, hashlib.sha256()
        for first in range(0, len(samples), _SAMPLES_AT_ONCE):
            digest.update(samples[first : first + _SAMPLES_AT_ONCE].tobytes())
        return attrs.evolve(_scanned(holding), sha256=digest.hexdigest())
    pieces = [(piece.detector, piece.span) for piece in holding.pieces]
    key = json.dumps([file_key([holding.path.resolve()]), pieces, holding.channels])
    path = folder / f"{hashlib.sha256(key.encode()).hexdigest()[:24]}.json"
    with suppress(DataError):  # not made yet
        return cattrs.structure(read_json(path, _VERSION), Survey)
    survey = attrs.evolve(_scanned(holding), sha256=checksum(holding.path))
    write_text(path, json.dumps({"format_version": _VERSION, **cattrs.unstructure(survey)}))
    return survey
