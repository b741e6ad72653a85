"""A study folder, read for comparison. The study may still be going on."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import Any, Self

import attrs

from chirpsmith.discovery.records import Score
from chirpsmith.discovery.stored import StoredRun
from chirpsmith.discovery.summary import EXHAUSTED
from chirpsmith.files import PathLike, read_json
from chirpsmith_plugins.studies import intervals
from chirpsmith_plugins.studies.analyses.phases import new_bests
from chirpsmith_plugins.studies.intervals import Estimate

MANIFEST = "study.json"
STUDY_VERSION = 1


def read_manifest(folder: Path) -> Mapping[str, Any]:
    return read_json(folder / MANIFEST, STUDY_VERSION, ("seeds", "arms"))


def run_name(arm: str, seed: int) -> str:
    return f"{arm}/seed-{seed}"


def run_folder(study: Path, arm: str, seed: int) -> Path:
    return study / "runs" / run_name(arm, seed)


@attrs.frozen
class Trial:
    """One arm's run at one seed."""

    seed: int
    folder: Path
    evaluations: int
    cost_usd: float
    climb: Sequence[tuple[int, float, float]]
    """The evaluations, cost and training fitness at each new best."""
    contest: str
    """Equal for runs whose scores can be compared: the same problem, metric and test data."""
    summary: Mapping[str, Any] | None = attrs.field(repr=False)
    """None unless it had its whole budget."""
    test: Score | None
    simulated: bool

    @classmethod
    def read(cls, folder: Path, seed: int, budget: int) -> Self:
        run = StoredRun.read(folder)
        summary = run.summary
        if summary and run.evaluations < budget and summary["stopped"] != EXHAUSTED:
            summary = None
        metric = {key: value for key, value in run.settings.items() if key.startswith("metric.")}
        contest = json.dumps([run.settings.get("problem.name"), metric, run.data], sort_keys=True)
        climb = [(c.evaluations, c.cost_usd, c.fitness) for c in new_bests(run.candidates)]
        test = run.test_score() if summary else None
        spent = run.evaluations, run.cost_usd
        return cls(seed, folder, *spent, climb, contest, summary, test, run.simulated_noise)


@attrs.frozen(slots=False)
class ArmResults:
    label: str
    trials: Sequence[Trial]

    @cached_property
    def tested(self) -> dict[int, Score]:
        """By seed."""
        return {trial.seed: trial.test for trial in self.trials if trial.test}

    @cached_property
    def fitness(self) -> Estimate | None:
        return intervals.mean_fitness(list(self.tested.values())) if self.tested else None

    @property
    def cost_usd(self) -> float:
        return sum(trial.cost_usd for trial in self.trials)


@attrs.frozen
class Difference:
    """The test fitness of the `leader` less the `other`'s, over the seeds that both finished."""

    leader: str
    other: str
    seeds: int
    estimate: Estimate

    @property
    def verdict(self) -> str:
        if self.estimate.excludes_zero:
            return f"{self.leader} is better than {self.other}"
        return f"{self.leader} and {self.other} cannot be told apart"


@attrs.frozen(slots=False)
class Contest:
    """Arms that were scored on the same data."""

    arms: Sequence[ArmResults]

    @cached_property
    def example(self) -> Mapping[str, Any]:
        """The summary of any finished run, for the problem, unit and baselines."""
        return next((t.summary for arm in self.arms for t in arm.trials if t.summary), {})

    @cached_property
    def differences(self) -> list[Difference]:
        pairs = [(a, b) for a, b in combinations(self.arms, 2) if a.tested.keys() & b.tested.keys()]
        found = []
        for pair in pairs:
            seeds = sorted(pair[0].tested.keys() & pair[1].tested.keys())
            a, b = sorted(pair, key=lambda arm: -sum(arm.tested[seed].fitness for seed in seeds))
            scores = [a.tested[seed] for seed in seeds], [b.tested[seed] for seed in seeds]
            estimate = intervals.mean_difference(*scores, len(pairs))
            found.append(Difference(a.label, b.label, len(seeds), estimate))
        return found

    @property
    def verdict(self) -> str:
        clear = [d.verdict for d in self.differences if d.estimate.excludes_zero]
        if not self.differences:
            return "No two arms have finished a seed on the same data, so none can be compared."
        if not clear:
            return "No arm can be told apart from any other on test data."
        others = " No other pair can be told apart." * (len(clear) < len(self.differences))
        return f"On test data, {'; '.join(clear)}.{others}"


@attrs.frozen(slots=False)
class Study:
    folder: Path
    seeds: int
    arms: Sequence[ArmResults]

    @classmethod
    def read(cls, folder: PathLike) -> Self:
        return cls.of(Path(folder), read_manifest(Path(folder)))

    @classmethod
    def of(cls, folder: Path, manifest: Mapping[str, Any]) -> Self:
        arms = []
        for arm in manifest["arms"]:
            places = [run_folder(folder, arm["folder"], seed) for seed in range(manifest["seeds"])]
            trials = [
                Trial.read(place, seed, arm["evaluations"])
                for seed, place in enumerate(places)
                if (place / "run.db").exists()
            ]
            arms.append(ArmResults(arm["label"], [t for t in trials if t.evaluations]))
        return cls(folder, manifest["seeds"], arms)

    @cached_property
    def contests(self) -> list[Contest]:
        groups = defaultdict(list)
        for arm in self.arms:
            if arm.trials:
                groups[arm.trials[0].contest].append(arm)
        return [Contest(arms) for arms in groups.values()]

    @property
    def cost_usd(self) -> float:
        return sum(arm.cost_usd for arm in self.arms)

    @property
    def unfinished(self) -> int:
        finished = sum(trial.summary is not None for arm in self.arms for trial in arm.trials)
        return self.seeds * len(self.arms) - finished
