"""`chirpsmith fetch`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import chirpsmith
from chirpsmith.cli import options


def fetch(
    event: Annotated[str, Argument(metavar="EVENT", help="A name such as GW150914.")],
    out: Annotated[Path | None, Option(metavar="DIR", help="By default the cache.")] = None,
    config: options.Config = None,
    overrides: options.Set = None,
    as_json: options.Json = False,
) -> None:
    """Download an event's open data, and print the files' paths."""
    from chirpsmith.cli import display

    settings = options.settings(config, overrides, ("fetch",))
    with display.reporting():
        files = [str(path) for path in chirpsmith.fetch(event, out=out, settings=settings)]
    if as_json:
        display.print_json({"event": event, "files": files})
    else:
        print(*files, sep="\n")
