"""A run's SQLite file. Every write is committed at once, so a killed run loses nothing stored."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Lock
from typing import Any, TypeVar

import attrs
import cattrs

from chirpsmith.discovery.conversation import Prompt, Reply
from chirpsmith.discovery.records import Request, Result, Score, Status
from chirpsmith.errors import DataError

T = TypeVar("T")

SCHEMA_VERSION = 1
_LOCK_SECONDS = 120
"""How long a write waits for a reader, such as a report of the run in progress."""
_SCHEMA = f"""
BEGIN;
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE requests (
    number INTEGER PRIMARY KEY, progress REAL NOT NULL, operator TEXT NOT NULL, intent TEXT,
    tree_parent INTEGER, parents TEXT NOT NULL, repairs INTEGER
);
CREATE TABLE calls (
    request INTEGER NOT NULL, step TEXT NOT NULL, role TEXT NOT NULL, messages TEXT NOT NULL,
    reply TEXT NOT NULL, cost_usd REAL NOT NULL, PRIMARY KEY (request, step)
);
CREATE TABLE results (
    number INTEGER PRIMARY KEY, status TEXT NOT NULL, source TEXT, notes TEXT NOT NULL,
    fitness REAL, score TEXT, error TEXT, first_stage REAL, seconds REAL NOT NULL
);
CREATE TABLE finals (
    program TEXT NOT NULL, split TEXT NOT NULL, score TEXT, error TEXT,
    PRIMARY KEY (program, split)
);
PRAGMA user_version = {SCHEMA_VERSION};
COMMIT;
"""


@attrs.frozen
class Entry:
    """A result, with what the engine remembers beside it."""

    result: Result
    first_stage: float | None = None
    """The fitness on the first stage alone."""
    seconds: float = 0.0


class Store:
    """The record of one run. Threads may share it."""

    def __init__(self, path: Path, *, create: bool = False) -> None:
        if not create and not path.is_file():
            raise DataError(f"There is no run at {path}.")
        self.path = path
        self._lock = Lock()
        with self._plain_errors():
            self._database = sqlite3.connect(
                path, _LOCK_SECONDS, isolation_level=None, check_same_thread=False
            )
        ((version,),) = self.query("PRAGMA user_version")
        if create and not self.query("SELECT 1 FROM sqlite_master"):
            with self._plain_errors():
                self._database.executescript(_SCHEMA)
        elif version != SCHEMA_VERSION:
            self.close()
            raise DataError(
                f"{path} has schema version {version}, and this release reads {SCHEMA_VERSION}."
            )

    def close(self) -> None:
        with self._lock:
            self._database.close()

    def fact(self, name: str) -> Any:
        rows = self.query("SELECT value FROM facts WHERE name = ?", name)
        return json.loads(rows[0][0]) if rows else None

    def set_fact(self, name: str, value: Any) -> None:
        self.query("INSERT OR REPLACE INTO facts VALUES (?, ?)", name, _encode(value))

    def progress_at(self, number: int) -> float | None:
        """The progress that the strategy was shown for this request, if it was made before."""
        rows = self.query("SELECT progress FROM requests WHERE number = ?", number)
        return rows[0][0] if rows else None

    def add_request(
        self, number: int, progress: float, request: Request, repairs: int | None
    ) -> None:
        """Store a request, or check that it is the one stored under this number."""
        parents = _encode([parent.number for parent in request.parents])
        row = (number, progress, request.operator, request.intent, request.tree_parent, parents)
        self.query("INSERT OR IGNORE INTO requests VALUES (?, ?, ?, ?, ?, ?, ?)", *row, repairs)
        if self.query("SELECT * FROM requests WHERE number = ?", number) != [(*row, repairs)]:
            raise DataError(
                f"{self.path} cannot be resumed: the strategy now makes another request "
                f"{number}. It has changed, or takes randomness from elsewhere than its turn."
            )

    def reply(self, request: int, step: str) -> Reply | None:
        rows = self.query("SELECT reply FROM calls WHERE request = ? AND step = ?", request, step)
        return _decode(rows[0][0], Reply) if rows else None

    def add_call(self, role: str, prompt: Prompt, reply: Reply) -> None:
        row = (prompt.request, prompt.step, role, _encode(prompt.messages), _encode(reply))
        self.query("INSERT INTO calls VALUES (?, ?, ?, ?, ?, ?)", *row, reply.cost_usd)

    def cost_usd(self) -> float:
        return float(self.query("SELECT total(cost_usd) FROM calls")[0][0])

    def models(self) -> list[str]:
        """The models that answered, as they named themselves."""
        rows = self.query("SELECT DISTINCT json_extract(reply, '$.model') FROM calls")
        return sorted(model for (model,) in rows if model)

    def entry(self, number: int) -> Entry | None:
        rows = self.query("SELECT * FROM results WHERE number = ?", number)
        if not rows:
            return None
        _, status, source, notes, _, score, error, first_stage, seconds = rows[0]
        verdict = _decode(score, Score)
        result = Result(number, Status(status), source, json.loads(notes), verdict, error)
        return Entry(result, first_stage, seconds)

    def add_entry(self, entry: Entry) -> None:
        result = entry.result
        self.query(
            "INSERT INTO results VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            *(result.number, result.status, result.source, _encode(result.notes)),
            *(result.score and result.fitness, _encode(result.score), result.error),
            *(entry.first_stage, entry.seconds),
        )

    def final(self, program: str, split: str) -> tuple[Score | None, str | None] | None:
        """A finalist's or baseline's (score, error) on a split, if it has been run there."""
        query = "SELECT score, error FROM finals WHERE program = ? AND split = ?"
        rows = self.query(query, program, split)
        return (_decode(rows[0][0], Score), rows[0][1]) if rows else None

    def add_final(self, program: str, split: str, score: Score | None, error: str | None) -> None:
        self.query("INSERT INTO finals VALUES (?, ?, ?, ?)", program, split, _encode(score), error)

    def query(self, statement: str, *values: Any) -> list[Any]:
        with self._plain_errors(), self._lock:
            return self._database.execute(statement, values).fetchall()

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            raise DataError(f"Cannot use the run store {self.path}: {error}.") from error


def _encode(value: Any) -> str:
    return json.dumps(cattrs.unstructure(value), allow_nan=False)


def _decode(text: str, cls: type[T]) -> T | None:
    value = json.loads(text)
    return None if value is None else cattrs.structure(value, cls)
