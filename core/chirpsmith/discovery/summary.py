"""What a run found."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs

from chirpsmith.discovery.finals import Scorecard
from chirpsmith.discovery.pruning import Pruning
from chirpsmith.discovery.records import Result, Status
from chirpsmith.discovery.tasks import SPLITS

SUMMARY_VERSION = 1
SPENT, EXHAUSTED = "the evaluation budget is spent", "the strategy has nothing more to try"
FINISHED = (SPENT, EXHAUSTED)
"""The values of `stopped` if neither dollars nor time cut the search short: part of the format."""


@attrs.frozen
class Summary:
    folder: Path
    provenance: Mapping[str, Any]
    """The problem, strategy, proposer, models, metric and seed."""
    stopped: str
    """Why the search ended."""
    cost_usd: float
    confinement: tuple[str, ...]
    """The sandbox's layers that took effect."""
    history: Sequence[Result] = attrs.field(repr=False)
    winner: Result
    """As the search wrote it."""
    pruning: Pruning = attrs.field(repr=False)
    best: Scorecard
    """The scores of `pruning.source`, which is `best.py`."""
    baselines: Mapping[str, Scorecard]
    audit: Mapping[str, Any] = attrs.field(repr=False)
    """The test fitness of a `sample` of programs, and the scores on `unfamiliar` data."""

    @property
    def evaluations(self) -> int:
        return sum(result.status is not Status.NOTE for result in self.history)

    def lead_over(self, baseline: str) -> tuple[float, float] | None:
        """The winner's test fitness less a baseline's, and the paired error."""
        ours, theirs = self.best.scores.get("test"), self.baselines[baseline].scores.get("test")
        return ours.lead_over(theirs) if ours and theirs else None

    def as_json(self) -> dict[str, Any]:
        """The content of `summary.json`."""
        leads = {name: self.lead_over(name) for name in self.baselines}
        return {
            "format_version": SUMMARY_VERSION,
            **self.provenance,
            "out": str(self.folder),
            "stopped": self.stopped,
            "confinement": list(self.confinement),
            "evaluations": self.evaluations,
            "statuses": dict(Counter(result.status.value for result in self.history)),
            "cost_usd": self.cost_usd,
            "unit": self.best.scores["train"].unit,
            "best": {"number": self.winner.number, "key": self.best.key, **_as_json(self.best)},
            "baselines": {name: _as_json(card) for name, card in self.baselines.items()},
            "test_lead": {
                name: {"difference": lead[0], "error": lead[1]}
                for name, lead in leads.items()
                if lead
            },
            "pruning": self.pruning.as_json(),
            "audit": dict(self.audit),
        }


def _as_json(card: Scorecard) -> dict[str, Any]:
    scores = card.scores
    return {
        **{name: scores[name].fitness if name in scores else None for name in SPLITS},
        **{f"{name}_error": scores[name].error if name in scores else None for name in SPLITS},
        "test_details": scores["test"].details if "test" in scores else None,
        "failures": dict(card.failures),
    }
