"""`chirpsmith train`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import chirpsmith
from chirpsmith.cli import options


def train(
    name: Annotated[str, Argument(metavar="MODEL", help="mfcnn, cnn, surrogate or sbi.")],
    out: Annotated[Path | None, Option(metavar="FILE", help="The model; MODEL.npz.")] = None,
    force: options.Force = False,
    device: Annotated[str | None, Option(metavar="cpu|cuda", help="Where to train.")] = None,
    workers: options.Workers = None,
    config: options.Config = None,
    overrides: options.Set = None,
    as_json: options.Json = False,
) -> None:
    """Train a model, as the `training` settings say, and validate it."""
    from chirpsmith.cli import display
    from chirpsmith.training import trainer_class

    used = ("training", *getattr(trainer_class(name), "sections", ()))
    settings, out = options.settings(config, overrides, used), out or Path(f"{name}.npz")
    with display.reporting():
        report = chirpsmith.train(
            name, out, force=force, device=device, workers=workers, settings=settings
        )
    if as_json:
        display.print_json({"out": str(out), **report})
        return
    rows = [(key.replace("_", " "), _shown(value)) for key, value in report.items()]
    display.print_table(("Validation", ""), rows)
    display.say(f"Wrote {out}")


def _shown(value: Any) -> str:
    if isinstance(value, Mapping):
        return ", ".join(f"{key} {_shown(each)}" for key, each in value.items())
    if isinstance(value, list):
        return " to ".join(map(_shown, value)) if len(value) == 2 else ", ".join(map(_shown, value))
    if isinstance(value, float):
        return f"{value:.3g}" if abs(value) < 1000 else f"{value:.0f}"
    return str(value)
