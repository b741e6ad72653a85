"""From ranked triggers to candidates: rates, probabilities, known events and claims."""

import attrs
import numpy as np
from attrs import field, frozen

from chirpsmith.config import doc, within
from chirpsmith.gw import catalogue, origin, significance, spans
from chirpsmith.gw.datasets import MONTH_SECONDS
from chirpsmith.gw.reading import HARDWARE_INJECTION
from chirpsmith.gw.results import Coverage, SearchResult

FITTED_UP_TO_FAR = 1000.0
"""False alarms a month. The default `signal_slope` was measured up to here."""


@frozen
class CandidatesSettings:
    claim_far: float = field(
        default=1.0,
        validator=within(0),
        metadata=doc("A claimed detection has at most this many false alarms a month."),
    )
    claim_p_astro: float = field(
        default=0.5, validator=within(0, 1), metadata=doc("It also has at least this `p_astro`.")
    )
    signal_slope: float = field(
        default=0.085,
        validator=within(0.001, 0.9),
        metadata=doc("For `p_astro`: the power of false-alarm rate as which the volume grows."),
    )


def assess(result: SearchResult, coverage: Coverage, settings: CandidatesSettings) -> SearchResult:
    """Add the columns of the candidate table, and mark the slid events that are `removed`."""
    names = catalogue.names_at(coverage.known, result.triggers.time)
    triggers = result.triggers.with_columns({"known_event": names != "", "known_as": names})
    if result.background is None:
        return attrs.evolve(result, triggers=triggers)
    injected = spans.intersect(coverage.flags.get(HARDWARE_INJECTION, []), result.analysed)
    # A slide needs both detectors clean. However the flagged time lies, this much is left.
    clean = 1 - spans.seconds(injected) / result.analysed_seconds
    if not clean:  # nothing can be claimed, and the rates only rank the injections
        injected, clean = [], 1
    seconds = result.background_seconds * clean**2
    slides = seconds / (result.analysed_seconds * clean)
    first, second = spans.contains(injected, significance.slid_times(result.background))
    kept = ~(first | second)
    found = significance.standings(triggers, result.background[kept], slides)
    kept[kept] = found.kept
    genuine = ~triggers.extra.get(HARDWARE_INJECTION, np.zeros(len(triggers), bool))
    depth = float(np.clip(FITTED_UP_TO_FAR * seconds / MONTH_SECONDS, 1, kept.sum() + 1))
    chance = np.zeros(len(triggers))
    chance[genuine] = origin.p_astro(found.louder[genuine], slides, depth, settings.signal_slope)
    triggers = triggers.with_columns({**found.rate_columns(seconds), "p_astro": chance})
    rare = triggers.extra["far_per_month"] <= settings.claim_far
    claimed = genuine & rare & (chance >= settings.claim_p_astro)
    return attrs.evolve(
        result,
        triggers=triggers.with_columns({"claimed": claimed}),
        background=result.background.with_columns({"removed": ~kept}),
        background_seconds=seconds,
    )
