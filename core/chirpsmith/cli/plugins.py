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
    from chirpsmith.cli import display

    options.settings(config, overrides, ())
    if as_json:
        display.print_json({"plugins": registry.describe(name)} if name else registry.plugins())
    elif name:
        for plugin in registry.describe(name):
            display.say(f"{plugin['name']} ({plugin['kind']})\n\n{plugin['summary']}\n")
            rows = [_row(plugin["kind"], setting) for setting in plugin["settings"]]
            if rows:
                display.print_table(("Setting", "Default", "Meaning"), rows)
    else:
        listing = registry.plugins().items()
        display.print_table(("Kind", "Plugins"), [(k, ", ".join(names)) for k, names in listing])


def _row(kind: str, setting: dict[str, Any]) -> tuple[str, str, str]:
    default = "none" if setting["default"] is None else json.dumps(setting["default"])
    shown = "required" if setting["required"] else default[:57] + "..." * (len(default) > 57)
    return f"{kind}.{setting['name']}", shown, f"{setting['help']} Takes {setting['type']}."
