"""Picking the winner on validation data, and scoring it and the baselines on test data, once."""

import hashlib
from collections.abc import Mapping, Sequence

import attrs

from chirpsmith import hooks
from chirpsmith.discovery.evaluation import Evaluator
from chirpsmith.discovery.records import Result, Score
from chirpsmith.discovery.store import Store
from chirpsmith.discovery.tasks import SPLITS
from chirpsmith.discovery.testlog import log_use
from chirpsmith.errors import ProgramError


def program_key(source: str) -> str:
    """The store's name for a program that the search did not write."""
    return f"source:{hashlib.sha256(source.encode()).hexdigest()[:16]}"


@attrs.frozen
class Scorecard:
    """One program's score on each split, or the reason that it has none."""

    key: str
    """Its name in the store."""
    scores: Mapping[str, Score]
    failures: Mapping[str, str]


@attrs.frozen
class Finals:
    evaluator: Evaluator
    store: Store

    def winner(self, history: Sequence[Result], finalists: int) -> Result:
        """The best on validation data, of the seed and the best on training data."""
        by_fitness = {result.fitness: result for result in reversed(history) if result.score}
        leaders = [by_fitness[fitness] for fitness in sorted(by_fitness, reverse=True)]
        field = {result.number: result for result in [history[0], *leaders[:finalists]]}
        standings = []
        for done, result in enumerate(field.values(), start=1):
            score, _ = self.outcome(str(result.number), result.source or "", "validation")
            hooks.progress("Validating finalists", done, len(field))
            if score and result.score:
                standings.append((score.fitness, -result.number))
        if not standings:
            raise ProgramError(
                "No program earned a score on both training and validation data. "
                f"The seed: {history[0].error or 'failed on validation data'}"
            )
        return field[-max(standings)[1]]

    def of_result(self, result: Result) -> Scorecard:
        known = {"train": (result.score, result.error)}
        return self._scorecard(str(result.number), result.source or "", known)

    def of_source(self, source: str) -> Scorecard:
        return self._scorecard(program_key(source), source, {})

    def _scorecard(
        self, key: str, source: str, known: Mapping[str, tuple[Score | None, str | None]]
    ) -> Scorecard:
        outcomes = {name: known.get(name) or self.outcome(key, source, name) for name in SPLITS}
        return Scorecard(
            key=key,
            scores={name: score for name, (score, _) in outcomes.items() if score},
            failures={name: error for name, (_, error) in outcomes.items() if error},
        )

    def outcome(self, key: str, source: str, split: str) -> tuple[Score | None, str | None]:
        """A score, or the reason for none. It is computed once, and stored under `key`."""
        outcome = self.store.final(key, split)
        if outcome is None:
            if split == "test":
                log_use(self.store.path.parent, key, self.evaluator.splits[split])
            try:
                outcome = self.evaluator.score(source, split), None
            except ProgramError as error:
                outcome = None, str(error)
            self.store.add_final(key, split, *outcome)
        return outcome
