"""What every section of a run's report starts from."""

from functools import cached_property

import attrs
import numpy as np

from chirpsmith.discovery.plan import Sections
from chirpsmith.discovery.stored import Candidate, StoredRun
from chirpsmith_plugins.studies.analyses import phases
from chirpsmith_plugins.studies.settings import ReportSettings


@attrs.frozen(slots=False)
class Subject:
    run: StoredRun
    settings: ReportSettings
    given: Sections
    """All the settings that the report was asked for with."""

    @property
    def title(self) -> str:
        problem, strategy = (self.run.settings.get(f"{k}.name") for k in ("problem", "strategy"))
        return f"The {problem} problem, searched by {strategy}" if problem else "A new run"

    @cached_property
    def winner(self) -> Candidate | None:
        """While the search goes on, the best so far on the training data."""
        if self.run.summary:
            return self.run.candidates[self.run.summary["best"]["number"]]
        return max(self.run.scored, key=lambda c: c.fitness, default=None)

    def fitness_label(self, split: str = "") -> str:
        unit = self.run.unit
        return f"{split} fitness".strip().capitalize() + (f", {unit}" if unit else "")

    @cached_property
    def transitions(self) -> list[Candidate]:
        return phases.transitions(self.run.candidates, self.settings.transition)

    @cached_property
    def phases(self) -> list[list[Candidate]]:
        """The scored programs before the first transition, from it to the second, and so on."""
        starts = [transition.number for transition in self.transitions]
        groups: list[list[Candidate]] = [[] for _ in range(len(starts) + 1)]
        for candidate in self.run.scored:
            groups[np.searchsorted(starts, candidate.number, "right")].append(candidate)
        return groups

    @cached_property
    def depths(self) -> list[int]:
        """By number. A child of the root has depth 1."""
        depths: list[int] = []
        for candidate in self.run.candidates:
            depths.append(1 if candidate.tree_parent is None else depths[candidate.tree_parent] + 1)
        return depths

    @cached_property
    def lineage(self) -> list[Candidate]:
        """From the first ancestor to the winner, through the programs that were changed."""
        line = [self.winner] if self.winner else []
        while line and line[-1].parent is not None:
            line.append(self.run.candidates[line[-1].parent])
        return line[::-1]

    @cached_property
    def tested(self) -> dict[int, tuple[float, float]]:
        """The test fitness and error of the audited sample, by number."""
        sample = (self.run.summary or {}).get("audit", {}).get("sample", ())
        return {row["number"]: (row["test"], row["error"]) for row in sample}
