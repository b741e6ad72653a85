"""The folder of a long search. Jobs share it with no process in charge: each file appears whole."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import attrs
import cattrs

from chirpsmith.config import differences
from chirpsmith.errors import DataError, SettingsError
from chirpsmith.files import read_json, write_text
from chirpsmith.gw import spans
from chirpsmith.gw.bulk import chunks
from chirpsmith.gw.locating import SEARCH_MARK
from chirpsmith.gw.results import Coverage
from chirpsmith.locks import locked

FORMAT_VERSION = 1
MOST_SHARDS = 100_000


@attrs.frozen
class Shard:
    """The `number`th of `count` successive stretches of a search, counted from 1."""

    number: int = 1
    count: int = 1

    @classmethod
    def parse(cls, text: str) -> Self:
        found = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", text)
        if not (found and 1 <= int(found[1]) <= int(found[2]) <= MOST_SHARDS):
            raise SettingsError(
                f"--shard takes I/N, with I from 1 to N and N up to {MOST_SHARDS}, not {text!r}."
            )
        return cls(int(found[1]), int(found[2]))

    def __str__(self) -> str:
        return f"{self.number}/{self.count}"


def shard_numbers(owned: Sequence[spans.Span], count: int) -> list[int]:
    """For each chunk its shard, so that all shards have about as many seconds."""
    total, before, numbers = spans.seconds(owned), 0, []
    for start, end in owned:
        numbers.append(1 + count * (2 * before + end - start) // (2 * total))
        before += end - start
    return numbers


@attrs.frozen
class Manifest:
    pipeline: str
    method: dict[str, Any]
    data: dict[str, str]
    """These two are what every job on the folder must agree on."""
    provenance: dict[str, Any]
    coverage: Coverage


@attrs.frozen
class WorkFolder:
    path: Path

    @property
    def surveys(self) -> Path:
        return self.path / "surveys"

    @property
    def _mark(self) -> Path:
        return self.path / SEARCH_MARK

    def chunk(self, owned: spans.Span) -> Path:
        return self.path / "chunks" / "{}-{}.npz".format(*owned)

    def manifest(self) -> Manifest:
        if not self._mark.is_file():
            raise DataError(f"{self.path} holds no search: it lacks {SEARCH_MARK}.")
        try:
            return cattrs.structure(read_json(self._mark, FORMAT_VERSION), Manifest)
        except cattrs.BaseValidationError as error:
            raise DataError(f"{self._mark} is damaged.") from error

    def admit(self, method: Mapping[str, Any]) -> None:
        """Refuse another pipeline now, before its files are scanned."""
        if self.path.is_file():
            raise DataError(f"{self.path} is a file; --work names a folder.")
        if self._mark.exists():
            stored = self.manifest().method
            hint = " To rank its triggers anew, use `chirpsmith merge --statistic`."
            if stored["the pipeline"] != method["the pipeline"]:
                stored, method = ({"the pipeline": m["the pipeline"]} for m in (stored, method))
            self._refuse(stored, method, hint * (method["the pipeline"] == "Program"))

    def claim(self, manifest: Manifest) -> None:
        """Make the folder this search's, unless it is another's."""
        self.path.mkdir(parents=True, exist_ok=True)
        with locked(self.path / ".lock"):
            if not self._mark.exists():
                if (self.path / "chunks").exists():
                    raise DataError(f"{self.path} holds chunks but no {SEARCH_MARK}.")
                content = {"format_version": FORMAT_VERSION, **cattrs.unstructure(manifest)}
                write_text(self._mark, json.dumps(content, indent=1) + "\n")
        stored = self.manifest()
        self._refuse(stored.method | stored.data, manifest.method | manifest.data)

    def pending(self, owned: Sequence[spans.Span]) -> list[spans.Span]:
        return [span for span in owned if not chunks.is_whole(self.chunk(span))]

    def note(self, shard: Shard) -> None:
        """Remember the number of shards, only to say later which are unfinished."""
        (self.path / f".shards-{shard.count}").touch()

    def unfinished_shards(self, owned: Sequence[spans.Span]) -> list[Shard]:
        notes = sorted(self.path.glob(".shards-*"), key=lambda note: note.stat().st_mtime_ns)
        if not notes:
            return []
        count, pending = int(notes[-1].name.rpartition("-")[2]), set(self.pending(owned))
        pairs = zip(owned, shard_numbers(owned, count), strict=True)
        return [Shard(n, count) for n in sorted({n for span, n in pairs if span in pending})]

    def _refuse(self, stored: Mapping[str, Any], now: Mapping[str, Any], hint: str = "") -> None:
        if changes := differences(stored, json.loads(json.dumps(now))):
            raise SettingsError(
                f"{self.path} holds a different search: {changes}. Choose another --work.{hint}"
            )
