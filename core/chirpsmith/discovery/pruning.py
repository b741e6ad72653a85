"""What each term and step of the winner is worth, and the shortest program that scores the same."""

import math
from collections.abc import Callable
from typing import Any

import attrs

from chirpsmith import hooks
from chirpsmith.discovery.evaluation import lost_cases
from chirpsmith.discovery.finals import Finals, program_key
from chirpsmith.discovery.records import Result, Score
from chirpsmith.discovery.removals import Removal, removals


@attrs.frozen
class Part:
    """A term or step, and the validation fitness that is lost without it."""

    label: str
    line: int
    worth: float | None
    """None if the program does not run without it."""
    error: float | None
    pruned: bool = False


@attrs.frozen
class Pruning:
    source: str = attrs.field(repr=False)
    parts: tuple[Part, ...] = ()
    untried: int = 0
    """The parts that `engine.prune_trials` left no room to measure."""

    def as_json(self) -> dict[str, Any]:
        return attrs.asdict(self)


def prune(finals: Finals, winner: Result, seed: Score | None) -> Pruning:
    """Remove each part alone; then, least valuable first, all that can go together."""
    settings, functions = finals.evaluator.settings, finals.evaluator.task.functions
    source, trials = winner.source or "", settings.prune_trials
    whole, _ = finals.outcome(str(winner.number), source, "validation")
    assert whole and winner.score
    originals = {"validation": whole, "train": winner.score}

    def scored(removal: Removal, split: str) -> Score | None:
        return finals.outcome(program_key(removal.source), removal.source, split)[0]

    def as_good(removal: Removal) -> bool:
        # Always against the unpruned winner, so that small losses cannot add up.
        for split, original in originals.items():
            score = scored(removal, split)
            floor = original.fitness - settings.prune_tolerance * original.error
            if score is None or score.fitness < floor:
                return False
            if split == "train" and lost_cases(score, seed):
                return False
        return True

    # Where not all can be tried, terms come first: a step is more often plainly needed.
    options = removals(source, functions) if trials else []
    options.sort(key=lambda option: option.label.startswith("step"))
    parts = {}
    for removal in options[:trials]:
        score = scored(removal, "validation")
        worth, error = whole.lead_over(score) if score else (None, None)
        parts[removal.label] = Part(removal.label, removal.line, worth, error)
        hooks.progress("Pruning", len(parts), min(len(options), trials))
    kept = {option.label for option in options[:trials] if not as_good(option)}
    kept |= {option.label for option in options[trials:]}
    untried = max(len(options) - trials, 0)
    for _ in range(trials):
        if not (left := [option for option in options if option.label not in kept]):
            break
        removal = min(left, key=_worth_in(parts))
        if not as_good(removal):
            kept.add(removal.label)
            continue
        source, options = removal.source, removals(removal.source, functions)
        if removal.label in parts:
            parts[removal.label] = attrs.evolve(parts[removal.label], pruned=True)
    return Pruning(source, tuple(parts.values()), untried)


def _worth_in(parts: dict[str, Part]) -> Callable[[Removal], float]:
    """A part whose label an earlier removal has changed goes last."""
    known = {label: part.worth for label, part in parts.items() if part.worth is not None}
    return lambda removal: known.get(removal.label, math.inf)
