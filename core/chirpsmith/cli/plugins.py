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
    from chirpsmith import registry

    options.settings(config, overrides, ())
    if as_json:
        found = {"plugins": registry.describe(name)} if name else registry.plugins()
        print(json.dumps(found, indent=2))
    elif name:
        _describe(registry.describe(name))
    else:  # without Rich, which takes as long to import as the rest of this command
        for kind, names in registry.plugins().items():
            print(f"{kind:<10}{', '.join(names)}")


def _describe(found: list[dict[str, Any]]) -> None:
    from chirpsmith.cli import display

    for plugin in found:
        display.say(f"{plugin['name']} ({plugin['kind']})\n\n{plugin['summary']}\n")
        if rows := [_row(plugin["kind"], setting) for setting in plugin["settings"]]:
            display.print_table(("Setting", "Default", "Meaning"), rows)


def _row(kind: str, setting: dict[str, Any]) -> tuple[str, str, str]:
    default = "none" if setting["default"] is None else json.dumps(setting["default"])
    shown = "required" if setting["required"] else default[:57] + "..." * (len(default) > 57)
    return f"{kind}.{setting['name']}", shown, f"{setting['help']} Takes {setting['type']}."
