"""`chirpsmith merge`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import chirpsmith
from chirpsmith.cli import options
from chirpsmith.cli.search import show


def merge(
    work: Annotated[Path, Argument(metavar="DIR", help="The --work folder of a search.")],
    statistic: Annotated[
        Path | None, Option(metavar="PROGRAM.py", help="Rank the triggers anew, by its rank(f).")
    ] = None,
    veto: options.Veto = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="By default inside DIR.")] = None,
    partial: Annotated[bool, Option("--partial", help="Merge the chunks done so far.")] = False,
    force: options.Force = False,
    workers: options.Workers = None,
    unconfined: options.Unconfined = False,
    config: options.Config = None,
    overrides: options.Set = None,
    as_json: options.Json = False,
) -> None:
    """Join a long search's chunks into a candidate table."""
    from chirpsmith.cli import display

    settings = options.settings(config, overrides, ("candidates", "strain", "sandbox"))
    settings["strain"] = options.with_vetoes(settings["strain"], veto)
    with display.reporting():
        result = chirpsmith.merge(
            work,
            statistic=statistic,
            out=out,
            partial=partial,
            force=force,
            workers=workers,
            unconfined=unconfined,
            settings=settings,
        )
    show(result, as_json)
