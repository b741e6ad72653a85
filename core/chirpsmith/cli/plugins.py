"""`chirpsmith plugins`."""

import json
from typing import Annotated, Any

from typer import Argument

from chirpsmith.cli import options


def plugins(
    name: Annotated[str | None, Argument(metavar="[NAME]", help="Show its settings.")] = None,
    config: options.Config = None,
    overrides: options.Set = None,
    as_json: options.Json = False,
) -> None:
    """List the plugins, or show one's settings."""
    from chirpsmith import offers

    if config or overrides:
        options.settings(config, overrides, ())
    if name:
        _describe(name, as_json)
    elif as_json:
        print(json.dumps(offers.plugins(), indent=2))
    else:  # without Rich, which takes as long to import as the rest of this command
        for kind, names in offers.plugins().items():
            print(f"{kind:<10}{', '.join(names)}")


def _describe(name: str, as_json: bool) -> None:
    from chirpsmith import registry
    from chirpsmith.cli import display

    found = registry.describe(name)
    if as_json:
        display.print_json({"plugins": found})
        return
    for plugin in found:
        display.say(f"{plugin['name']} ({plugin['kind']})\n\n{plugin['summary']}\n")
        if rows := [_row(plugin["kind"], setting) for setting in plugin["settings"]]:
            display.print_table(("Setting", "Default", "Meaning"), rows)


def _row(kind: str, setting: dict[str, Any]) -> tuple[str, str, str]:
    default = "none" if setting["default"] is None else json.dumps(setting["default"])
    shown = "required" if setting["required"] else default[:57] + "..." * (len(default) > 57)
    return f"{kind}.{setting['name']}", shown, f"{setting['help']} Takes {setting['type']}."
