"""Running a program on a split in the sandbox, and scoring it out here."""

import math
from collections.abc import Iterator, Mapping
from concurrent.futures import Executor
from typing import Any

import attrs

from chirpsmith.discovery.records import Score, Status
from chirpsmith.discovery.sandbox import Sandbox
from chirpsmith.discovery.settings import EngineSettings
from chirpsmith.discovery.tasks import Arrays, Task
from chirpsmith.errors import ProgramError, ProgramTimeoutError
from chirpsmith.protocols import FitnessMetric, Split

FEWEST_TO_STAGE = 4
"""With fewer instances, a first stage saves less than its scoring costs."""
MAX_LOST_SHARE = 0.01
"""Of the cases that the seed secures, the share that a candidate may give up."""


@attrs.frozen
class Verdict:
    status: Status
    score: Score | None = None
    error: str | None = None
    first_stage: float | None = None


@attrs.frozen
class Evaluator:
    task: Task
    splits: Mapping[str, Split]
    metric: FitnessMetric[Any, Any]
    sandbox: Sandbox
    executor: Executor
    settings: EngineSettings

    def judge(self, source: str, seed: Score | None, leader: float | None) -> Verdict:
        """Evaluate a candidate on the training data, in stages.

        `seed` is the seed's score, and `leader` the best program's fitness on the first stage.
        """
        split = self.splits["train"]
        cut = math.ceil(self.settings.first_stage * len(split)) * (len(split) >= FEWEST_TO_STAGE)
        first_stage = None
        try:
            outputs = list(self._run(source, split, range(cut)))
            if 0 < cut < len(split):
                first_stage = self._score(split, outputs).fitness
                margin = self.settings.screen_margin
                if leader is not None and first_stage < leader - margin * abs(leader):
                    reason = f"Its first-stage fitness, {first_stage:.4g}, trails {leader:.4g}."
                    return Verdict(Status.SCREENED, error=reason, first_stage=first_stage)
            outputs += self._run(source, split, range(cut, len(split)))
            score = self._score(split, outputs)
        except ProgramTimeoutError as error:
            return Verdict(Status.TIMEOUT, error=str(error))
        except ProgramError as error:
            return Verdict(Status.FAILED, error=str(error))
        secured = set(seed.secured if seed else ())
        lost = len(secured - set(score.solved))
        if lost > MAX_LOST_SHARE * len(secured):
            reason = f"It misses {lost} of the {len(secured)} easy cases that the seed solves."
            return Verdict(Status.REJECTED, error=f"{reason} {score.feedback}".strip())
        return Verdict(Status.SCORED, score, first_stage=first_stage)

    def score(self, source: str, split_name: str) -> Score:
        """The score on a whole split. Raises `ProgramError` if there is none."""
        split = self.splits[split_name]
        return self._score(split, list(self._run(source, split, range(len(split)))))

    def _run(self, source: str, split: Split, indices: range) -> Iterator[Arrays]:
        failed: list[int] = []

        def call(index: int) -> Arrays:
            # Instances queued behind a failure are never read, so they need not run.
            if failed and min(failed) < index:
                return {}
            try:
                return self.sandbox.call(source, self.task.functions, split.inputs(index))
            except ProgramError:
                failed.append(index)
                raise

        return self.executor.map(call, indices)

    def _score(self, split: Split, outputs: list[Arrays]) -> Score:
        score = self.metric.score(*split.assemble(outputs))
        if not isinstance(score, Score):
            raise ProgramError(f"The metric gave no score, but {score!r}.")
        if not math.isfinite(score.fitness + score.error):
            raise ProgramError(f"The score is not finite: {score.fitness} +/- {score.error}.")
        return score
