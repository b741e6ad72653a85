"""What passes between a strategy, a proposer, a metric and the engine."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from enum import StrEnum
from typing import Any

import attrs
import numpy as np

from chirpsmith.discovery.conversation import Message, Reply
from chirpsmith.discovery.tasks import Task

PROGRAM = "program"
"""The `Step.yields` of the step that writes the code."""


class Intent(StrEnum):
    CREATE = "create"
    MUTATE = "mutate"
    TUNE = "tune"
    CROSS = "cross"


class Status(StrEnum):
    SCORED = "scored"
    NOTE = "note"  # no program was asked for
    INVALID = "invalid"  # no program could be read from the reply
    DUPLICATE = "duplicate"
    FAILED = "failed"  # it crashed, or its output was malformed
    TIMEOUT = "timeout"
    SCREENED = "screened"  # far behind the best on the first stage
    REJECTED = "rejected"  # it gave up cases that the seed solves


@attrs.frozen
class Score:
    """A metric's verdict. Higher `fitness` is better, and `error` is one standard deviation."""

    fitness: float = attrs.field(converter=float)
    error: float = attrs.field(converter=float)
    unit: str = ""
    details: dict[str, Any] = attrs.field(factory=dict)
    """JSON values, for people and reports."""
    feedback: str = ""
    """Diagnostics in words, for the model."""
    replicates: tuple[float, ...] = attrs.field(default=(), repr=False)
    """Bootstrap fitnesses, drawn alike for every program, so that comparisons are paired."""
    solved: tuple[int, ...] = attrs.field(default=(), repr=False)
    """The easy cases that the program solves at all."""
    secured: tuple[int, ...] = attrs.field(default=(), repr=False)
    """Those that it solves beyond doubt. A candidate must solve 99% of the seed's."""

    def lead_over(self, other: Score) -> tuple[float, float]:
        """The difference in fitness from `other` on the same data, and its error."""
        if self.replicates and len(self.replicates) == len(other.replicates):
            error = float(np.std(np.subtract(self.replicates, other.replicates), ddof=1))
        else:
            error = math.hypot(self.error, other.error)
        return self.fitness - other.fitness, error


@attrs.frozen
class Step:
    """One model call: a Jinja `template`, whose reply becomes the note named `yields`.

    A template sees `task`, `parents`, the request's `context`, and the `notes` so far. Steps
    after the one that yields `PROGRAM` also see `source`, and run only if it earned a score.
    """

    role: str
    template: str = attrs.field(repr=False)
    yields: str


@attrs.frozen(eq=False)
class Request:
    """A strategy's wish for one program, or for notes alone."""

    operator: str
    intent: Intent | None
    """None asks for no program."""
    tree_parent: int | None = None
    parents: tuple[Result, ...] = attrs.field(default=(), repr=False)
    """The programs to draw on. The first is the one to change."""
    steps: tuple[Step, ...] = ()
    context: Mapping[str, Any] = attrs.field(factory=dict, repr=False)


@attrs.frozen
class Result:
    """What became of a request. Only a `SCORED` result has a score."""

    number: int
    status: Status
    source: str | None = attrs.field(default=None, repr=False)
    notes: dict[str, str] = attrs.field(factory=dict, repr=False)
    score: Score | None = None
    error: str | None = None
    request: Request | None = attrs.field(default=None, eq=False)

    @property
    def fitness(self) -> float:
        """The training fitness; minus infinity without a score, so that failures rank last."""
        return self.score.fitness if self.score else -math.inf


@attrs.frozen
class Proposal:
    """A proposer's answer: `source`, or the `error` that says why there is none."""

    source: str | None = None
    notes: Mapping[str, str] = attrs.field(factory=dict)
    error: str | None = None


@attrs.frozen
class Turn:
    """What a strategy may know when it is asked."""

    number: int
    rng: np.random.Generator
    progress: float
    """The share of the evaluation budget that is spent, from 0 to 1."""


@attrs.frozen
class Workbench:
    """What the engine lends a proposer for one request."""

    task: Task
    rng: np.random.Generator
    ask: Callable[[str, str, tuple[Message, ...]], Reply]
    """`ask(role, step name, messages)` calls a model, within the budget and on the record."""
    setback: Result | None = None
    """The failed or repeated attempt that this one replaces."""


@attrs.frozen
class Standing:
    """Where a run stands."""

    evaluations: int
    budget: int
    cost_usd: float
    best: Result | None
