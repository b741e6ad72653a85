"""`chirpsmith score`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import chirpsmith
from chirpsmith.cli import options

if TYPE_CHECKING:
    from chirpsmith.discovery.records import Score


def score(
    folder: Annotated[Path, Argument(metavar="DIR", help="A data set.")],
    pipeline: options.Pipeline = None,
    events: Annotated[
        tuple[Path, Path] | None, Option(metavar="FG.hdf BG.hdf", help="Any search's events.")
    ] = None,
    metric: Annotated[str | None, Option(metavar="NAME", help="By default sensitivity.")] = None,
    far: Annotated[
        list[float] | None, Option(metavar="PER_MONTH", help="A false-alarm rate. Repeatable.")
    ] = None,
    device: options.Device = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    unconfined: options.Unconfined = False,
    config: options.Config = None,
    overrides: options.Set = None,
    as_json: options.Json = False,
) -> None:
    """Measure how far a pipeline can see."""
    from chirpsmith.cli import display

    settings = options.settings(config, overrides, ("pipeline", "metric", "scoring", "sandbox"))
    with display.reporting():
        result = chirpsmith.score(
            folder,
            pipeline=pipeline,
            events=events,
            metric=metric,
            far=far,
            device=device,
            workers=workers,
            scheduler=scheduler,
            unconfined=unconfined,
            settings=settings,
        )
    if as_json:
        headline = {"fitness": result.fitness, "fitness_error": result.error, "unit": result.unit}
        display.print_json(headline | result.details)
    else:
        _print(result)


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
