"""`chirpsmith fetch`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import chirpsmith
from chirpsmith.cli import options


def fetch(
    event: Annotated[str | None, Argument(metavar="[EVENT]", help="Such as GW150914.")] = None,
    start: Annotated[float | None, Option(metavar="GPS", help="In place of an event.")] = None,
    end: Annotated[float | None, Option(metavar="GPS", help="The end of that range.")] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="By default the cache.")] = None,
    config: options.Config = None,
    overrides: options.Set = None,
    as_json: options.Json = False,
) -> None:
    """Download the open data of an event or a GPS range, and print the files' paths."""
    from chirpsmith.cli import display

    settings = options.settings(config, overrides, ("fetch",))
    with display.reporting():
        paths = chirpsmith.fetch(event, start=start, end=end, out=out, settings=settings)
    files = list(map(str, paths))
    if as_json:
        display.print_json({"event": event, "start": start, "end": end, "files": files})
    else:
        print(*files, sep="\n")
