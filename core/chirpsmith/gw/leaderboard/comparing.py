"""`score` with several pipelines."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from chirpsmith import cluster, config, hooks, registry
from chirpsmith.errors import ProgramError, SettingsError
from chirpsmith.files import PathLike, reserved_outputs
from chirpsmith.gw import spans
from chirpsmith.gw.datasets import DataSet
from chirpsmith.gw.hdf import open_hdf
from chirpsmith.gw.leaderboard.board import Entry, Leaderboard
from chirpsmith.gw.leaderboard.costs import measure_cost
from chirpsmith.gw.leaderboard.published import RATES, published_distances
from chirpsmith.gw.scoring import ScoringSettings, judged, run_on
from chirpsmith.gw.searching import require_picture
from chirpsmith.protocols import DetectorPipeline


def leaderboard(
    folder: PathLike,
    pipelines: Sequence[PathLike],
    *,
    plot: PathLike | None = None,
    force: bool = False,
    metric: str | None = None,
    far: Sequence[float] | None = None,
    device: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    unconfined: bool = False,
    settings: config.Settings | None = None,
) -> Leaderboard:
    """Score `pipelines` on one data set: plugins, `.py` files, or keys of `scoring.entries`."""
    sections = config.sections(settings, {"metric.name": metric, "metric.far": far or None})
    _, judge = registry.choose("metric", sections["metric"], "sensitivity")
    options = config.build(ScoringSettings, sections["scoring"], "scoring")
    chosen = _contestants(list(map(str, pipelines)), options, sections, unconfined, device)
    require_picture(plot)
    data = DataSet(Path(folder))
    with reserved_outputs([plot], force):
        with cluster.connected(scheduler):
            board = _compare(data, chosen, judge, options.slides, workers)
        if plot:
            from chirpsmith.gw.leaderboard.plot import plot_leaderboard

            plot_leaderboard(board, Path(plot))
    return board


def _compare(
    data: DataSet,
    pipelines: Mapping[str, DetectorPipeline],
    judge: Any,
    slides: int,
    workers: int | None,
) -> Leaderboard:
    truth, entries, failures, unit = data.truth(), [], {}, "Mpc"
    foreground, background = data.strain("foreground"), data.strain("background")
    for name, pipeline in pipelines.items():
        try:
            findings = run_on(foreground, background, name, pipeline, slides, workers, sparing=True)
            score, cost = judged(judge, findings, truth), measure_cost(pipeline, foreground)
        except ProgramError as error:
            failures[name] = str(error)
            continue
        entries.append(Entry(name, _distances(score.details), cost))
        unit = score.unit if truth.injections.weighted else unit
        hooks.notice(f"Scored {name}.")
    if not entries:
        raise ProgramError("\n".join(f"{name}: {error}" for name, error in failures.items()))
    reached = {rate for entry in entries for rate in entry.distances}
    rates = list(getattr(judge, "far", ())) or sorted(reached & {*RATES, _common_rate(entries)})
    dataset, hours = _challenge_set(data), spans.seconds(truth.segments) / 3600
    # Weighted injections give chirp distances, which the published distances are not.
    published = {} if truth.injections.weighted else published_distances(dataset)
    return Leaderboard(_ranked(entries), failures, rates, unit, hours, published, dataset)


def _contestants(
    names: Sequence[str],
    options: ScoringSettings,
    sections: Mapping[str, Mapping[str, Any]],
    unconfined: bool,
    device: str | None,
) -> dict[str, DetectorPipeline]:
    if not names:
        raise SettingsError("Give at least one --pipeline.")
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise SettingsError(f"--pipeline {twice[0]} is given twice.")
    if idle := [name for name in options.entries if name not in names]:
        hooks.notice(f"No --pipeline is named {' or '.join(idle)}, as in scoring.entries.")
    return {name: options.choose(name, sections, unconfined, device)[1] for name in names}


def _challenge_set(data: DataSet) -> int:
    """The MLGWSC-1 set that `simulate` made this as; for data from elsewhere, set 3."""
    with open_hdf(data.folder / "injections.hdf") as file:
        made = json.loads(file.attrs.get("settings", "{}"))
    return made.get("simulation", {}).get("dataset", 3)


def _distances(details: Mapping[str, Any]) -> dict[float, tuple[float, float]]:
    keys = ("far_per_month", "distance_mpc", "distance_error_mpc")
    if not all(key in details for key in keys):
        raise SettingsError("A leaderboard needs a metric that gives sensitive distances.")
    tables = (details.get("curve", details), details)
    rows = [row for table in tables for row in zip(*(table[key] for key in keys), strict=True)]
    known = {
        float(f"{rate:.9g}"): (value, error) for rate, value, error in rows if value is not None
    }
    return dict(sorted(known.items()))


def _common_rate(entries: Sequence[Entry]) -> float:
    """The lowest rate with a figure for every entry, and by preference a published one."""
    shared = set.intersection(*(set(entry.distances) for entry in entries))
    return min(shared & set(RATES) or shared, default=0.0)


def _ranked(entries: Sequence[Entry]) -> list[Entry]:
    rate = _common_rate(entries)
    return sorted(entries, key=lambda entry: -entry.distances.get(rate, (0, 0))[0])
