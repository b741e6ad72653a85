"""The steps by which a search's best training fitness rose."""

from collections.abc import Sequence
from itertools import pairwise

from chirpsmith.discovery.stored import Candidate


def new_bests(candidates: Sequence[Candidate]) -> list[Candidate]:
    found: list[Candidate] = []
    for candidate in candidates:
        if candidate.scored and (not found or candidate.fitness > found[-1].fitness):
            found.append(candidate)
    return found


def transitions(candidates: Sequence[Candidate], share: float) -> list[Candidate]:
    """The new bests that make at least `share` of the whole gain.

    A share of the gain, unlike one of the fitness, does not depend on where a metric puts zero.
    """
    bests = new_bests(candidates)
    least = share * (bests[-1].fitness - bests[0].fitness) if bests else 0.0
    return [new for old, new in pairwise(bests) if new.fitness - old.fitness >= least]
