"""`train`: anything that enters through `chirpsmith.trainers`."""

import shlex
from collections.abc import Mapping
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import attrs

from chirpsmith import config, protocols, registry
from chirpsmith.errors import SettingsError, unknown_name
from chirpsmith.files import PathLike, written_together
from chirpsmith.parallel import worker_count

_GROUP = "chirpsmith.trainers"


def train(
    name: str,
    out: PathLike,
    *,
    force: bool = False,
    device: str | None = None,
    workers: int | None = None,
    settings: config.Settings | None = None,
) -> Mapping[str, Any]:
    """Train the model `name`, as the `training` section says, and give its validation report."""
    from threadpoolctl import threadpool_limits

    sections, cores = config.sections(settings), worker_count(workers)
    cls, beside = trainer_class(name), Path(f"{out}.checkpoint")
    # A trainer is handed a scratch file, so it cannot itself know where to keep its progress.
    usual = {"checkpoint": beside} if "checkpoint" in attrs.fields_dict(cls) else {}
    trainer = config.build(cls, usual | sections["training"], "training")
    with written_together([Path(out)], force) as (scratch,):
        if find_spec("torch"):
            import torch  # noqa: F401  # its threads can be limited only once it is loaded
        with threadpool_limits(cores):
            report = trainer.train(scratch, sections, cores, device or "cpu")
    if usual and "checkpoint" not in sections["training"]:
        beside.unlink(missing_ok=True)
    return report


def trainer_class(name: str) -> Any:
    """Import one trainer. Its optional `sections` names the other settings that it reads."""
    offers = {entry.name: entry for entry in entry_points(group=_GROUP)}
    if name not in offers:
        raise unknown_name("model to train", name, offers)
    return registry.imported(f"trainer {name!r}", offers[name], protocols.Trainable)


def require_extra(extra: str, what: str, device: str = "cpu") -> None:
    """Refuse `what` unless the package that this extra is named after, and the device, are here."""
    if device.partition(":")[0] not in ("cpu", "cuda"):
        raise unknown_name("device", device, ("cpu", "cuda"))
    if not (find_spec(extra) and find_spec("torch")):
        raise SettingsError(f"{what} needs {extra}: pip install 'chirpsmith[{extra}]'.")
    if device != "cpu":
        import torch

        if not torch.cuda.is_available():
            raise SettingsError("--device cuda needs a GPU that torch can see, and there is none.")


def command_of(name: str, trainer: Any, device: str = "cpu") -> str:
    """The command that trains as `trainer` does, with its settings spelt out."""
    words = []
    for key, value in config.flattened(config.unstructure(trainer, free=False)).items():
        if value not in (None, []):
            text = ",".join(map(str, value)) if isinstance(value, list) else value
            words += ["--set", f"training.{key}={text}"]
    where = () if device == "cpu" else ("--device", device)
    return shlex.join(["chirpsmith", "train", name, *where, *words])
