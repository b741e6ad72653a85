"""The leaderboard as one picture."""

from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from chirpsmith.files import write_figure
from chirpsmith.gw.leaderboard.board import Leaderboard


def plot_leaderboard(board: Leaderboard, path: Path) -> None:
    figure = Figure(figsize=(11.5, 5.2), layout="constrained")
    axes: Any = figure.subplot_mosaic(
        [["reach", "speed"], ["reach", "memory"]], width_ratios=[3, 1]
    )
    _draw_distances(axes["reach"], board)
    speeds = [entry.cost.times_real_time for entry in board.entries]
    sizes = [entry.cost.memory_bytes / 1e9 for entry in board.entries]
    _draw_bars(axes["speed"], board, speeds, "Times real time, per core", "{:,.0f}")
    _draw_bars(axes["memory"], board, sizes, "Memory of a worker (GB)", "{:.2f}")
    axes["speed"].set(xscale="log", xlim=(min(speeds) / 3, max(speeds) * 8))
    axes["memory"].set_xlim(0, 1.3 * max(sizes))
    write_figure(path, figure, dpi=110)


def _draw_distances(axes: Any, board: Leaderboard) -> None:
    for place, entry in enumerate(board.entries):
        rates, (value, error) = list(entry.distances), np.transpose(list(entry.distances.values()))
        axes.plot(rates, value, color=f"C{place}", marker="o" if len(rates) < 5 else None)
        axes.fill_between(rates, value - error, value + error, color=f"C{place}", alpha=0.2, lw=0)
    for (name, known), marker in zip(board.published.items(), cycle("os^vDx")):
        style = {"color": "0.55", "linestyle": ":", "linewidth": 1, "markersize": 4, "zorder": 1}
        axes.plot(list(known), list(known.values()), marker=marker, label=name, **style)
    if board.published:
        title = f"Published, on\nother data:\nMLGWSC-1 set {board.published_set}"
        axes.legend(title=title, loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    axes.set(
        xscale="log", xlabel="False alarms a month", ylabel=f"Sensitive distance, {board.unit}"
    )
    axes.set_title(f"In colour: the same {board.hours:.3g} hours of data")
    axes.set_ylim(bottom=0)
    axes.grid(alpha=0.25)


def _draw_bars(axes: Any, board: Leaderboard, values: list[float], title: str, form: str) -> None:
    places = range(len(values))
    axes.bar_label(axes.barh(places, values, color=[f"C{n}" for n in places]), fmt=form, padding=2)
    axes.set_yticks(places, [entry.name for entry in board.entries], parse_math=False)
    axes.set_title(title)
    axes.invert_yaxis()
