"""Cumulative events against inverse false-alarm rate."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import norm, poisson

from chirpsmith.files import write_figure
from chirpsmith.gw.datasets import MONTH_SECONDS
from chirpsmith.gw.reading import HARDWARE_INJECTION
from chirpsmith.gw.results import SearchResult

_YEAR_SECONDS = 365.25 * 86400
_FEWEST_SHOWN = 0.5


def plot_cumulative(result: SearchResult, path: Path) -> None:
    """The unslid events, less hardware injections, over what noise alone would give."""
    columns = result.triggers.extra
    genuine = ~columns.get(HARDWARE_INJECTION, np.zeros(len(result.triggers), bool))
    years = MONTH_SECONDS / _YEAR_SECONDS / columns["far_per_month"]
    searched, slid = (
        s / _YEAR_SECONDS for s in (result.analysed_seconds, result.background_seconds)
    )
    grid = np.geomspace(min(years.min(initial=slid), searched / 10), 3 * slid, 600)
    figure = Figure(figsize=(7, 5), layout="constrained")
    axes = figure.subplots()
    for sigmas, grey in ((3, "0.92"), (2, "0.84"), (1, "0.74")):
        low, high = poisson.interval(norm.cdf(sigmas) - norm.cdf(-sigmas), searched / grid)
        axes.fill_between(grid, low, high, color=grey, lw=0, label=rf"{sigmas}$\sigma$, Poisson")
    axes.plot(grid, searched / grid, "k--", lw=1, label="Expected from noise")
    curves = {"Events": genuine}
    if columns["claimed"].any():
        curves["Without the claimed"] = genuine & ~columns["claimed"]
    for (label, rows), colour in zip(curves.items(), ("C3", "C0"), strict=False):
        ordered = np.sort(years[rows])
        edges, counts = np.append(grid[0], ordered), np.arange(len(ordered), -1, -1)
        axes.step(edges, counts, where="post", color=colour, label=label)
    if bounded := np.count_nonzero(genuine & columns["far_is_bound"]):
        label = f"{bounded} louder than every slid event"
        axes.plot(1.25 * slid, bounded, ">", color="C3", label=label)
    axes.set(xscale="log", yscale="log", xlim=grid[[0, -1]])
    axes.set(ylim=(_FEWEST_SHOWN, 2 * max(genuine.sum(), 10)), ylabel="Cumulative number of events")
    axes.set_xlabel("Inverse false-alarm rate (years)")
    days = result.analysed_seconds / 86400
    title = f"{result.pipeline}: {days:.3g} days of {' and '.join(result.detectors)}"
    axes.set_title(title, parse_math=False)
    axes.legend(loc="upper right", fontsize="small", reverse=True)
    write_figure(path, figure, dpi=200)
