"""The rates and units that results are given in."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from chirpsmith import hooks
from chirpsmith.gw.datasets import MONTH_SECONDS
from chirpsmith.gw.matching import allowed_events
from chirpsmith.gw.strain import Floats

PAPER_RANGE = (4.0, 1000.0)
"""The false alarms a month over which the Evo-MCTS paper takes its fitness."""
USUAL_RATES = (1.0, 10.0, 100.0, 1000.0)


def radius(volume: ArrayLike) -> Floats:
    return np.cbrt(3 / (4 * np.pi) * np.maximum(volume, 0))


def rates_to_report(asked: Sequence[float], seconds: float, *fallback: float) -> list[float]:
    """The rates asked for; else the usual ones that `seconds` of background reach."""
    for rate in asked:
        if allowed_events(rate, seconds) < 1:
            hooks.notice(
                f"{seconds:.0f} s of background reach {MONTH_SECONDS / seconds:.3g} false alarms "
                f"a month, so there is no figure at {rate:g}."
            )
    usual = sorted({*USUAL_RATES, *fallback})
    return list(asked) or [rate for rate in usual if allowed_events(rate, seconds) >= 1]


def reachable(values: Floats, rates: Sequence[float], seconds: float) -> list[Any]:
    """`values`, with None at each rate that the background cannot reach."""
    return [
        v if allowed_events(r, seconds) else None
        for v, r in zip(values.tolist(), rates, strict=True)
    ]


def positive_rates(_: Any, field: Any, rates: Sequence[float]) -> None:
    if not all(0 < rate <= 1e9 for rate in rates):
        raise ValueError(f"{field.name} must be positive rates per month, up to 1e9")
