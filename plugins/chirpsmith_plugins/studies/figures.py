"""The look that all of a report's plots share."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure

# Okabe and Ito's colours, which stay apart under colour blindness.
BEST, SCORED, MUTED = "#D55E00", "#0072B2", "#7a828c"
COLOURS = (SCORED, "#E69F00", "#009E73", "#CC79A7", "#56B4E9", BEST, "#000000", MUTED)

_STYLE = {
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "figure.constrained_layout.use": True,
    "font.size": 11,
    "grid.color": "#e8eaed",
    "legend.frameon": False,
    "legend.fontsize": 10,
    "svg.hashsalt": "chirpsmith",
    "text.parse_math": False,  # labels come from users and models
}


def styled() -> AbstractContextManager[None]:
    return matplotlib.style.context(["default", _STYLE])


def panels(count: int = 1, height: float = 4.2, **sharing: Any) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(9, height))
    return figure, list(figure.subplots(1, count, squeeze=False, **sharing)[0])


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def floor_of(values: Sequence[float]) -> float:
    """Where to cut an axis, so that a few hopeless programs do not flatten all the others."""
    best, low = max(values), float(np.quantile(values, 0.3))
    return min(value for value in values if value >= low - 2 * (best - low))


def cut_below(axes: Axes, values: Sequence[float], keep: float = np.inf) -> None:
    """Set the lower limit of fitness, no higher than `keep`."""
    floor, best = min(floor_of(values), keep), max(values)
    if floor < best:
        axes.set_ylim(floor - 0.05 * (best - floor), best + 0.1 * (best - floor))


def dot_plot(axes: Axes, rows: Mapping[str, tuple[float, float]], accented: int = 1) -> None:
    """Each name's value and error, top down. One far below the rest gets an arrow at the edge."""
    floor = floor_of([value for value, _ in rows.values()]) if len(rows) > 3 else -np.inf
    for place, (value, error) in enumerate(rows.values()):
        shade = BEST if place < accented else SCORED
        if value >= floor:
            axes.errorbar(value, place, xerr=error, fmt="o", color=shade, capsize=3)
        else:
            edge = axes.get_yaxis_transform()
            axes.text(0.005, place, f"\N{LEFTWARDS ARROW} {value:.3g}", transform=edge, va="center")
    axes.set_yticks(range(len(rows)), list(rows))
    axes.set_ylim(len(rows) - 0.5, -0.5)


def plain_log_ticks(axis: Axis) -> None:
    """Matplotlib's own labels on a logarithmic axis are mathematical text, which is turned off."""
    axis.set_major_formatter("{x:,.10g}")
    axis.set_minor_formatter("")
