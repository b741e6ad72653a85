"""`chirpsmith score`."""

from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import chirpsmith
from chirpsmith.cli import options
from chirpsmith.errors import SettingsError

if TYPE_CHECKING:
    from chirpsmith.discovery.records import Score
    from chirpsmith.gw.leaderboard.board import Leaderboard


def score(
    folder: Annotated[Path, Argument(metavar="DIR", help="A data set.")],
    pipeline: Annotated[
        list[str] | None,
        Option(metavar="NAME|PROGRAM.py", help="A pipeline. Several make a leaderboard."),
    ] = None,
    events: Annotated[
        tuple[Path, Path] | None, Option(metavar="FG.hdf BG.hdf", help="Any search's events.")
    ] = None,
    metric: Annotated[str | None, Option(metavar="NAME", help="By default sensitivity.")] = None,
    far: Annotated[
        list[float] | None, Option(metavar="PER_MONTH", help="A false-alarm rate. Repeatable.")
    ] = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE.png", help="The leaderboard's; leaderboard.png.")
    ] = None,
    force: options.Force = False,
    device: options.Device = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    unconfined: options.Unconfined = False,
    config: options.Config = None,
    overrides: options.Set = None,
    as_json: options.Json = False,
) -> None:
    """Measure how far a pipeline can see, or compare several."""
    from chirpsmith.cli import display

    settings = options.settings(config, overrides, ("pipeline", "metric", "scoring", "sandbox"))
    how: dict[str, Any] = {"metric": metric, "far": far, "device": device, "workers": workers}
    how |= {"scheduler": scheduler, "unconfined": unconfined, "settings": settings}
    names = pipeline or []
    if plot or len(names) > 1:
        if events:
            raise SettingsError("A leaderboard runs pipelines, and cannot take --events.")
        plot = plot or _free_name()
        with display.reporting():
            board = chirpsmith.leaderboard(folder, names, plot=plot, force=force, **how)
        if as_json:
            display.print_json({**board.as_json(), "plot": str(plot)})
        else:
            _print_board(board, plot)
        return
    with display.reporting():
        result = chirpsmith.score(folder, pipeline=next(iter(names), None), events=events, **how)
    if as_json:
        headline = {"fitness": result.fitness, "fitness_error": result.error, "unit": result.unit}
        display.print_json(headline | result.details)
    else:
        _print(result)


def _free_name() -> Path:
    names = (Path(f"leaderboard{f'-{n}' if n > 1 else ''}.png") for n in count(1))
    return next(name for name in names if not name.exists())


def _print_board(board: "Leaderboard", plot: Path) -> None:
    from chirpsmith.cli.display import print_table, say, with_error

    say(f"Sensitive distance in {board.unit} on {board.hours:.3g} hours, by false alarms a month:")
    rows = [
        [
            entry.name,
            *(with_error(*entry.distances.get(rate, (None, None))) for rate in board.rates),
            f"{entry.cost.times_real_time:,.0f}",
            f"{entry.cost.memory_bytes / 1e9:.2f}",
        ]
        for entry in board.entries
    ]
    rows += [
        [f"{name} *", *(str(known.get(rate, "-")) for rate in board.rates), "", ""]
        for name, known in board.published.items()
    ]
    print_table(("Pipeline", *(f"{rate:g}" for rate in board.rates), "x real time", "GB"), rows)
    if board.published:
        say(f"* Published, and from other data: a month of MLGWSC-1's set {board.published_set}.")
    say("Speed is per core, and memory per worker.")
    for name, error in board.failures.items():
        say(f"{name} has no score: {error}")
    say(f"Wrote {plot}")


def _print(result: "Score") -> None:
    from chirpsmith.cli.display import print_table, say, with_error

    details = result.details
    limits = details.get("far_range_per_month")
    over = f", over {limits[0]:g} to {limits[1]:g} false alarms a month" if limits else ""
    say(f"Fitness: {with_error(result.fitness, result.error)} {result.unit}{over}")
    if "effective_found" in details:
        say(
            f"Found {details['found']:.0f} of {details['injections']} injections "
            f"({details['effective_found']:.0f} effective)."
        )
    if "far_per_month" in details:
        say()
        columns = (details[key] for key in ("far_per_month", "distance_mpc", "distance_error_mpc"))
        print_table(
            ("False alarms a month", "Distance (Mpc)"),
            [(f"{far:g}", with_error(*value)) for far, *value in zip(*columns, strict=True)],
        )
    if "by_chirp_mass" in details:
        say()
        print_table(
            ("Chirp mass", "Fitness (Mpc)"),
            [
                (
                    "{:.0f} to {:.0f}".format(*row["chirp_mass"]),
                    with_error(row["distance_mpc"], row["distance_error_mpc"]),
                )
                for row in details["by_chirp_mass"]
            ],
        )
