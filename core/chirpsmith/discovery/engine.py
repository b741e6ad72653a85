"""The loop that asks a strategy, acts, and tells it the outcome.

Up to `window` jobs run at once, but results are taken in order, and job n starts from what was
taken before it. So timing, the number of workers and interruptions cannot change the history,
and resuming is the same loop with the stored results filled in.
"""

import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from threading import Event, Thread

import attrs
import numpy as np

from chirpsmith.discovery.budget import Budget, StoppedError
from chirpsmith.discovery.evaluation import Evaluator
from chirpsmith.discovery.models import Models
from chirpsmith.discovery.programs import fingerprint
from chirpsmith.discovery.records import (
    Intent,
    Proposal,
    Request,
    Result,
    Score,
    Standing,
    Status,
    Turn,
    Workbench,
)
from chirpsmith.discovery.settings import EngineSettings
from chirpsmith.discovery.store import Entry, Store
from chirpsmith.discovery.summary import EXHAUSTED, SPENT
from chirpsmith.errors import ProgramError
from chirpsmith.protocols import Proposer, SearchStrategy

REPAIRABLE = frozenset({Status.INVALID, Status.FAILED, Status.REJECTED})
_SEED = Request("seed", Intent.CREATE)
_STRATEGY_STREAM, _PROPOSER_STREAM = range(2)


@attrs.define
class _Job:
    """One numbered attempt at a request, and all that it may know of the run."""

    number: int
    request: Request
    attempt: int
    setback: Result | None
    seed_score: Score | None
    leader: float | None
    predecessor_claimed: Event
    claimed: Event = attrs.field(factory=Event)
    """Set once its program is among the known ones, so duplicates are found in order."""
    entry: Future[Entry] = attrs.field(factory=Future)


@attrs.define
class Engine:
    strategy: SearchStrategy
    proposer: Proposer
    evaluator: Evaluator
    models: Models
    budget: Budget
    store: Store
    announce: Callable[[Result, Standing], None]
    history: list[Result] = attrs.field(init=False, factory=list)
    _best: Entry | None = attrs.field(init=False, default=None)
    _pending: deque[_Job] = attrs.field(init=False, factory=deque)
    _repairs: deque[tuple[_Job, Result]] = attrs.field(init=False, factory=deque)
    _known: dict[str, int] = attrs.field(init=False, factory=dict)
    _evaluations_begun: int = attrs.field(init=False, default=0)
    _evaluations: int = attrs.field(init=False, default=0)

    @property
    def settings(self) -> EngineSettings:
        return self.evaluator.settings

    def run(self) -> str:
        """Search until a budget or the strategy ends, and say which."""
        try:
            self._begin(_SEED, progress=0.0)
            while self._pending:
                self._take()
                while len(self._pending) < self.settings.window and self._begin_next():
                    pass
        except Exception as error:
            # Replies on their way are paid for, so they are awaited and stored.
            self.budget.halt(str(error))
            for cause in [error, *(job.entry.exception() for job in self._pending)]:
                if cause and not isinstance(cause, StoppedError):
                    raise cause from cause.__cause__
            return str(error)
        finally:
            self.budget.halt("the search has ended")
        return EXHAUSTED if self._evaluations < self.budget.limits.evaluations else SPENT

    def _begin_next(self) -> bool:
        number = len(self.history) + len(self._pending)
        limit = self.budget.limits.evaluations
        if self._evaluations_begun >= limit and self.store.entry(number) is None:
            return False
        # The stored progress keeps the past as it was when the budget has since been changed.
        progress = self.store.progress_at(number) or self._evaluations_begun / limit
        if self._repairs:
            job, setback = self._repairs.popleft()
            self._begin(job.request, progress, job.attempt + 1, setback)
            return True
        request = self.strategy.ask(Turn(number, self._rng(number, _STRATEGY_STREAM), progress))
        if request is not None:
            self._begin(request, progress)
        return request is not None

    def _begin(
        self, request: Request, progress: float, attempt: int = 1, setback: Result | None = None
    ) -> None:
        number = len(self.history) + len(self._pending)
        self.store.add_request(number, progress, request, setback.number if setback else None)
        predecessor = self._pending[-1].claimed if self._pending else _already_set()
        seed_score = self.history[0].score if self.history else None
        leader = self._best.first_stage if self._best else None
        job = _Job(number, request, attempt, setback, seed_score, leader, predecessor)
        self._pending.append(job)
        self._evaluations_begun += request.intent is not None
        # A daemon, so that Ctrl-C does not wait for a slow model.
        Thread(target=self._work, args=(job,), daemon=True).start()

    def _take(self) -> None:
        job = self._pending.popleft()
        entry = job.entry.result()
        result = attrs.evolve(entry.result, request=job.request if job.number else None)
        self.history.append(result)
        self._evaluations += job.request.intent is not None
        if result.score and (self._best is None or result.fitness > self._best.result.fitness):
            self._best = attrs.evolve(entry, result=result)
        if job.number and result.status in REPAIRABLE and job.attempt < self.settings.attempts:
            self._repairs.append((job, result))
        else:
            self.strategy.tell(result)
        best = self._best.result if self._best else None
        limit, cost = self.budget.limits.evaluations, self.budget.purse.spent_usd
        self.announce(result, Standing(self._evaluations, limit, cost, best))

    def _work(self, job: _Job) -> None:
        try:
            entry = self.store.entry(job.number)
            if entry is None:
                entry = self._attempt(job)
                self.store.add_entry(entry)
            else:
                self._claim(job, Proposal(entry.result.source))
            job.entry.set_result(entry)
        except BaseException as error:
            # Later jobs must not go on without this one's program among the known ones.
            self.budget.halt(str(error))
            job.entry.set_exception(error)
        finally:
            job.predecessor_claimed.wait()
            job.claimed.set()

    def _attempt(self, job: _Job) -> Entry:
        task, ask = self.evaluator.task, self.models.line_for(job.number)
        bench = Workbench(task, self._rng(job.number, _PROPOSER_STREAM), ask, job.setback)
        if job.number:
            self.budget.check()
        proposal = self.proposer.propose(job.request, bench) if job.number else Proposal(task.seed)
        if job.request.intent is None:
            return Entry(Result(job.number, Status.NOTE, notes=dict(proposal.notes)))
        refusal = self._claim(job, proposal)
        if refusal and refusal.status is Status.DUPLICATE:
            proposal = self.proposer.propose(job.request, attrs.evolve(bench, setback=refusal))
            refusal = self._claim(job, proposal)
        job.claimed.set()
        if job.number:
            self.budget.check()
        return Entry(refusal) if refusal else self._evaluate(job, proposal, bench)

    def _claim(self, job: _Job, proposal: Proposal) -> Result | None:
        """Add a program to the known ones, or give the result that refuses it."""
        job.predecessor_claimed.wait()
        refusal = Result(job.number, Status.INVALID, proposal.source, dict(proposal.notes))
        if proposal.source is None:
            return attrs.evolve(refusal, error=proposal.error or "No program was written.")
        try:
            key = fingerprint(proposal.source, self.evaluator.task.functions)
        except ProgramError as error:
            return attrs.evolve(refusal, error=str(error))
        first = self._known.setdefault(key, job.number)
        if first != job.number and self.settings.reject_duplicates:
            reason = f"It is the same program as number {first}."
            return attrs.evolve(refusal, status=Status.DUPLICATE, error=reason)
        return None

    def _evaluate(self, job: _Job, proposal: Proposal, bench: Workbench) -> Entry:
        assert proposal.source is not None
        began = time.monotonic()
        verdict = self.evaluator.judge(proposal.source, job.seed_score, job.leader)
        seconds = time.monotonic() - began
        notes = dict(proposal.notes)
        if verdict.score and job.number:
            notes |= self.proposer.review(job.request, proposal, bench)
        result = Result(
            job.number, verdict.status, proposal.source, notes, verdict.score, verdict.error
        )
        return Entry(result, verdict.first_stage, seconds)

    def _rng(self, number: int, stream: int) -> np.random.Generator:
        return np.random.default_rng([self.settings.seed, number, stream])


def _already_set() -> Event:
    event = Event()
    event.set()
    return event
