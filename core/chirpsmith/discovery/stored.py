"""A run folder, read for analysis. The run may still be going on."""

import json
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import attrs

from chirpsmith.discovery.records import Score, Status
from chirpsmith.discovery.store import Store
from chirpsmith.discovery.summary import SUMMARY_VERSION
from chirpsmith.files import PathLike, read_json

_CANDIDATES = """
SELECT number, operator, tree_parent, parents, repairs, status, source, notes, fitness,
    json_extract(score, '$.error'), json_extract(score, '$.feedback'), error
FROM results JOIN requests USING (number) ORDER BY number
"""
_UNIT = "SELECT json_extract(score, '$.unit') FROM results WHERE fitness IS NOT NULL LIMIT 1"


def _fitness(stored: float | None) -> float:
    return -math.inf if stored is None else stored


@attrs.frozen
class Candidate:
    """A request and its result."""

    number: int
    operator: str
    tree_parent: int | None
    parents: list[int] = attrs.field(converter=json.loads)
    repairs: int | None
    status: Status = attrs.field(converter=Status)
    source: str | None = attrs.field(repr=False)
    notes: dict[str, str] = attrs.field(converter=json.loads, repr=False)
    fitness: float = attrs.field(converter=_fitness)
    """On the training data; minus infinity without a score."""
    fitness_error: float | None
    feedback: str | None = attrs.field(repr=False)
    error: str | None
    evaluations: int
    """How many had been spent with this one."""
    cost_usd: float
    """What this request and all before it had cost."""

    @property
    def scored(self) -> bool:
        return self.status is Status.SCORED

    @property
    def idea(self) -> str:
        return self.notes.get("idea", "")

    @property
    def parent(self) -> int | None:
        """The program that it was made from."""
        return self.parents[0] if self.parents else self.tree_parent


@attrs.frozen(slots=False)
class StoredRun:
    folder: Path
    settings: Mapping[str, Any]
    """By dotted name."""
    data: Mapping[str, str]
    """The identity of each split."""
    models: Sequence[str]
    cost_usd: float
    unit: str
    """Of fitness."""
    candidates: Sequence[Candidate] = attrs.field(repr=False)
    """Indexed by number."""
    summary: Mapping[str, Any] | None = attrs.field(repr=False)
    """`summary.json`, unless the search has gone on since it was written."""

    @classmethod
    def read(cls, folder: PathLike) -> Self:
        folder = Path(folder)
        with closing(Store(folder / "run.db")) as store:
            candidates = read_candidates(store)
            settings = (store.fact("all settings") or {}) | (store.fact("settings") or {})
            facts = (settings, store.fact("data") or {}, store.models(), store.cost_usd())
            ((unit,),) = store.query(_UNIT) or [("",)]
            return cls(folder, *facts, unit, candidates, _summary(folder, candidates))

    @property
    def evaluations(self) -> int:
        return self.candidates[-1].evaluations if self.candidates else 0

    @property
    def simulated_noise(self) -> bool:
        settings = self.settings
        own = settings.get("data.folder", True) or settings.get("problem.pycbc", {}).get("bank")
        return "problem.glitches_per_minute" in settings and not own

    @cached_property
    def scored(self) -> list[Candidate]:
        return [candidate for candidate in self.candidates if candidate.scored]

    def calls(self) -> dict[int, list[dict[str, Any]]]:
        """By request, the `step`, `role`, `messages` and `reply` of each model call."""
        calls = defaultdict(list)
        query = "SELECT request, step, role, messages, reply FROM calls ORDER BY rowid"
        with closing(Store(self.folder / "run.db")) as store:
            rows = store.query(query)
        for request, step, role, messages, reply in rows:
            parts = {"messages": json.loads(messages), "reply": json.loads(reply)}
            calls[request].append({"step": step, "role": role, **parts})
        return calls

    def test_score(self) -> Score | None:
        """That of `best.py`, with its replicates."""
        if self.summary is None:
            return None
        best = self.summary["best"]
        with closing(Store(self.folder / "run.db")) as store:
            return (store.final(best.get("key", str(best["number"])), "test") or [None])[0]


def read_candidates(store: Store) -> list[Candidate]:
    """Up to the first that has no result yet."""
    rows = store.query(_CANDIDATES)
    costs = dict(store.query("SELECT request, total(cost_usd) FROM calls GROUP BY request"))
    candidates: list[Candidate] = []
    evaluations, cost = 0, 0.0
    for row in rows:
        if row[0] != len(candidates):
            break
        evaluations += row[5] != Status.NOTE
        cost += costs.get(row[0], 0.0)
        candidates.append(Candidate(*row, evaluations, cost))  # type: ignore[call-arg]
    return candidates


def _summary(folder: Path, candidates: Sequence[Candidate]) -> Mapping[str, Any] | None:
    path = folder / "summary.json"
    if not (candidates and path.exists()):
        return None
    summary = read_json(path, SUMMARY_VERSION, ("evaluations", "best", "baselines"))
    return summary if summary["evaluations"] == candidates[-1].evaluations else None
