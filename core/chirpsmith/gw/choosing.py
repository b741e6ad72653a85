"""From a name or a program file, and settings, to a pipeline."""

from collections.abc import Mapping
from typing import Any

from chirpsmith import config, registry
from chirpsmith.files import PathLike
from chirpsmith.protocols import DetectorPipeline

DEFAULT_PIPELINE = "matched-filter"


def choose_pipeline(
    choice: PathLike | None,
    sections: Mapping[str, Mapping[str, Any]],
    unconfined: bool,
    device: str | None,
) -> tuple[str, DetectorPipeline]:
    """The pipeline that a name or program file, and the settings, ask for."""
    section = config.merge(
        sections["pipeline"], {"name": choice, "device": None if device == "cpu" else device}
    )
    label = str(section.get("name", DEFAULT_PIPELINE))
    if label.endswith(".py"):
        own = {"name": "program", "path": label, "sandbox": section.pop("sandbox", None)}
        section = config.merge(own, {"search": {k: v for k, v in section.items() if k != "name"}})
    if section.get("name") == "program":
        waiver = {"sandbox.unconfined": unconfined or None}
        section = config.merge({"sandbox": sections["sandbox"]}, section, waiver)
    return label, registry.choose("pipeline", section, DEFAULT_PIPELINE)[1]
