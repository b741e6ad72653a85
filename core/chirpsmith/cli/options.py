"""The options that commands share."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from chirpsmith.errors import unknown_name

DISCOVERY_SECTIONS = (
    *("problem", "strategy", "proposer", "metric", "llm", "reflector"),
    *("budget", "data", "engine", "sandbox"),
)

Config = Annotated[Path | None, Option(metavar="FILE.toml", help="Read settings from a file.")]
Set = Annotated[
    list[str] | None,
    Option("--set", metavar="SECTION.KEY=VALUE", help="Override one setting. Repeatable."),
]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Workers = Annotated[int | None, Option(metavar="N", help="Cores to use; by default all.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Compute on this Dask cluster.")]
Llm = Annotated[str | None, Option(metavar="BACKEND[:MODEL]", help="The model; by default none.")]
Device = Annotated[str | None, Option(metavar="cpu|cuda", help="Where to filter.")]
Veto = Annotated[list[Path] | None, Option(metavar="FILE", help="GPS segments to cut. Repeatable.")]
Force = Annotated[bool, Option("--force", help="Replace existing output.")]
Unconfined = Annotated[
    bool, Option("--unconfined", help="Run model-written code where it cannot be confined.")
]
Pipeline = Annotated[
    str | None, Option(metavar="NAME|PROGRAM.py", help="A pipeline plugin, or a program file.")
]


def settings(
    file: Path | None, overrides: list[str] | None, used: Collection[str]
) -> dict[str, Any]:
    """A command's settings. One file may serve every command, but a --set must have an effect."""
    from chirpsmith import config

    refuse_idle(overrides, used)
    return config.sections(config.read_settings(file, overrides or ()))


def with_vetoes(strain: Mapping[str, Any], vetoes: list[Path] | None) -> dict[str, Any]:
    """The `strain` section. A --veto adds to the settings' lists, whose time must stay cut."""
    if not vetoes:
        return dict(strain)
    from chirpsmith import config
    from chirpsmith.gw.strain_settings import StrainSettings

    listed = config.build(StrainSettings, strain, "strain").vetoes
    return {**strain, "vetoes": list(dict.fromkeys([*listed, *vetoes]))}


def refuse_idle(overrides: list[str] | None, used: Collection[str]) -> None:
    from chirpsmith import config

    for section in config.read_settings(None, overrides or ()):
        if section not in used:
            raise unknown_name("section of settings for this command:", section, used)
