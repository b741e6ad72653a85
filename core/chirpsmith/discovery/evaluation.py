"""Running a program on a split in the sandbox, and scoring it out here."""

import math
from collections.abc import Iterator, Mapping
from concurrent.futures import Executor
from typing import Any

import attrs

from chirpsmith.discovery.records import Score, Status
from chirpsmith.discovery.runners import Runner
from chirpsmith.discovery.settings import EngineSettings
from chirpsmith.discovery.tasks import Arrays, Task
from chirpsmith.errors import ProgramError, ProgramTimeoutError, blaming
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


def lost_cases(score: Score, seed: Score | None) -> str | None:
    """Why a program is rejected, if it gives up what the seed secures."""
    secured = set(seed.secured if seed else ())
    lost = len(secured - set(score.solved))
    if lost > MAX_LOST_SHARE * len(secured):
        return f"It misses {lost} of the {len(secured)} easy cases that the seed solves."
    return None


@attrs.frozen
class Evaluator:
    task: Task
    splits: Mapping[str, Split]
    metric: FitnessMetric[Any, Any]
    runner: Runner
    executor: Executor
    settings: EngineSettings
    known: dict[tuple[str, str], Score] = attrs.field(factory=dict, repr=False)
    """Whole scores by source and split, so that runs on one data set score a baseline once."""

    def identities(self) -> dict[str, str]:
        return {f"the {name} data": split.identity for name, split in self.splits.items()}

    def judge(self, source: str, seed: Score | None, leader: float | None) -> Verdict:
        """Evaluate a candidate on the training data, in stages.

        `seed` is the seed's score, and `leader` the best program's fitness on the first stage.
        """
        split = self.splits["train"]
        cut = math.ceil(self.settings.first_stage * len(split)) * (len(split) >= FEWEST_TO_STAGE)
        first_stage = None
        try:
            outputs = list(self._run(source, "train", range(cut)))
            if 0 < cut < len(split):
                first_stage = self._score(split, outputs).fitness
                margin = self.settings.screen_margin
                if leader is not None and first_stage < leader - margin * abs(leader):
                    reason = f"Its first-stage fitness, {first_stage:.4g}, trails {leader:.4g}."
                    return Verdict(Status.SCREENED, error=reason, first_stage=first_stage)
            outputs += self._run(source, "train", range(cut, len(split)))
            score = self._score(split, outputs)
        except ProgramTimeoutError as error:
            return Verdict(Status.TIMEOUT, error=str(error))
        except ProgramError as error:
            return Verdict(Status.FAILED, error=str(error))
        if loss := lost_cases(score, seed):
            return Verdict(Status.REJECTED, error=f"{loss} {score.feedback}".strip())
        return Verdict(Status.SCORED, score, first_stage=first_stage)

    def score(self, source: str, split_name: str) -> Score:
        """The score on a whole split. Raises `ProgramError` if there is none."""
        split = self.splits[split_name]
        if (source, split_name) not in self.known:
            outputs = list(self._run(source, split_name, range(len(split))))
            self.known[source, split_name] = self._score(split, outputs)
        return self.known[source, split_name]

    def _run(self, source: str, split: str, indices: range) -> Iterator[Arrays]:
        failed: list[int] = []

        def call(index: int) -> Arrays:
            # Instances queued behind a failure are never read, so they need not run.
            if failed and min(failed) < index:
                return {}
            try:
                return self.runner.call(source, split, index)
            except ProgramError:
                failed.append(index)
                raise

        return self.executor.map(call, indices)

    def _score(self, split: Split, outputs: list[Arrays]) -> Score:
        output, truth = split.assemble(outputs)
        with blaming(f"The metric {type(self.metric).__name__}"):
            score = self.metric.score(output, truth)
        if not isinstance(score, Score):
            raise ProgramError(f"The metric gave no score, but {score!r}.")
        if not math.isfinite(score.fitness + score.error):
            raise ProgramError(f"The score is not finite: {score.fitness} +/- {score.error}.")
        return score
