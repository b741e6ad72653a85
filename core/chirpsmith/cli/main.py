"""The `chirpsmith` command. Subcommands come from the `chirpsmith.commands` entry points."""

import json
import signal
import sys
from collections.abc import Callable, Sequence
from importlib.metadata import EntryPoint, entry_points, version
from typing import Annotated, Any, NoReturn

import typer

from chirpsmith.errors import ChirpsmithError, PluginError


def main(arguments: Sequence[str] | None = None) -> None:
    words = list(sys.argv[1:] if arguments is None else arguments)
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback()(_chirpsmith)
    commands = entry_points(group="chirpsmith.commands")
    named = [entry for entry in commands if words[:1] == [entry.name]]
    for entry in named or sorted(commands, key=lambda entry: entry.name):
        app.command(entry.name)(_command(entry))
    # A batch system's request to stop tidies up as Ctrl-C does.
    usual = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app(words, prog_name="chirpsmith")
    except (ChirpsmithError, OSError) as error:
        _fail(str(error), "--json" in words)
    except MemoryError as error:
        _fail(f"There is too little memory. {error}".strip(), "--json" in words)
    finally:
        signal.signal(signal.SIGTERM, usual)


def _fail(message: str, as_json: bool) -> NoReturn:
    if as_json:
        print(json.dumps({"error": message}))
    # Errors can quote a program or a server, which must not steer the terminal.
    sys.exit("Error: " + "".join(c for c in message if c.isprintable() or c == "\n"))


def _command(entry: EntryPoint) -> Callable[..., Any]:
    try:
        return entry.load()
    except Exception as error:
        message = f"The command {entry.name!r} cannot be imported: {error!r}"

    def broken() -> None:
        """This plugin is broken."""
        raise PluginError(message)

    return broken


def _show_version(wanted: bool) -> None:
    if wanted:
        print(version("chirpsmith"))
        raise typer.Exit


def _chirpsmith(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Search for readable gravitational-wave detection algorithms, and score them soundly."""
