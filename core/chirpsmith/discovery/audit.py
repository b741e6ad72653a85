"""Does the result carry over? Checks that are made once the winner is fixed, for the report."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from chirpsmith import hooks
from chirpsmith.discovery.finals import Finals, program_key
from chirpsmith.discovery.lab import UNFAMILIAR
from chirpsmith.discovery.records import Result

T = TypeVar("T")


def spread(items: Sequence[T], most: int) -> list[T]:
    """At most `most` of `items`, evenly spaced."""
    rows = np.linspace(0, len(items) - 1, min(most, len(items))).round().astype(int)
    return [items[row] for row in rows]


def tested_sample(finals: Finals, history: Sequence[Result], count: int) -> list[dict[str, Any]]:
    """The test fitness of `count` programs, evenly spaced in their rank on the training data."""
    ranked = sorted((result for result in history if result.score), key=lambda r: -r.fitness)
    chosen = spread(ranked, count)
    sample = []
    for done, result in enumerate(chosen, start=1):
        score, _ = finals.outcome(str(result.number), result.source or "", "test")
        if score:
            sample.append({"number": result.number, "test": score.fitness, "error": score.error})
        hooks.progress("Testing a sample", done, len(chosen))
    return sample


def on_unfamiliar_data(finals: Finals, programs: Mapping[str, str]) -> dict[str, Any]:
    """By name, each program's fitness there and the first one's lead; None for a failure."""
    split = finals.evaluator.splits[UNFAMILIAR]
    scores = {
        name: finals.outcome(f"{program_key(source)}@{split.identity}", source, UNFAMILIAR)[0]
        for name, source in programs.items()
    }
    best = next(iter(scores.values()))
    return {
        name: score
        and {"fitness": score.fitness, "error": score.error, "lead": best and best.lead_over(score)}
        for name, score in scores.items()
    }
