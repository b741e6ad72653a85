"""`chirpsmith cache`."""

from typing import Annotated

from typer import Argument, Option

import chirpsmith
from chirpsmith.cli import options


def cache(
    kinds: Annotated[list[str] | None, Argument(metavar="[KIND]...", help="Only these.")] = None,
    clear: Annotated[bool, Option("--clear", help="Remove what is not in use.")] = False,
    config: options.Config = None,
    overrides: options.Set = None,
    as_json: options.Json = False,
) -> None:
    """List or clear the cache of prepared data and downloads."""
    from chirpsmith.cli import display

    options.settings(config, overrides, ())
    contents = chirpsmith.cache(*kinds or (), clear=clear)
    facts = contents.as_json()
    if as_json:
        display.print_json(facts)
        return
    if clear:
        in_use = " What is left is in use." * bool(contents.entries)
        display.say(f"Freed {_size(contents.freed_bytes)}.{in_use}")
    if rows := [
        (name, str(kind["entries"]), _size(kind["bytes"]), kind["last_used"])
        for name, kind in facts["kinds"].items()
    ]:
        display.print_table(("Kind", "Entries", "Size", "Last used"), rows)
    limit = _size(contents.limit_bytes)
    display.say(f"{_size(contents.bytes)} in {contents.folder}, whose limit is {limit}.")


def _size(count: int) -> str:
    from rich.filesize import decimal

    return decimal(count)
