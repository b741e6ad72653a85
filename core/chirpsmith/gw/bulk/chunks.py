"""One chunk's analysis on disk: plain arrays in a NumPy archive."""

import json
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from chirpsmith.errors import DataError
from chirpsmith.files import written_whole
from chirpsmith.gw.coincidences import Coincidences
from chirpsmith.gw.triggers import Analysis, Triggers

_PLACES = ("slide", "time", "second_time")


def is_whole(path: Path) -> bool:
    """False also for a file that a crash of the machine has cut short."""
    return zipfile.is_zipfile(path)


def write_chunk(path: Path, analysis: Analysis) -> None:
    groups: dict[str, Mapping[str, Any]] = {"triggers": analysis.triggers.columns()}
    if analysis.background is not None:
        groups["background"] = analysis.background.columns()
    if found := analysis.coincidences:
        places = {name: getattr(found, name) for name in _PLACES}
        groups |= {"features": found.features, "reported": found.reported, "places": places}
    arrays: Any = {
        f"{group}/{name}": column.astype(str) if column.dtype == object else column
        for group, columns in groups.items()
        for name, column in ((name, np.asarray(values)) for name, values in columns.items())
    }
    gates = [(detector, float(time)) for detector, time in analysis.gates]
    about = json.dumps([gates, float(analysis.background_seconds), dict(analysis.facts)])
    with written_whole(path) as scratch, scratch.open("wb") as file:
        np.savez_compressed(file, about=about, **arrays)


def read_chunk(path: Path, *, rankable: bool = False) -> Analysis:
    """With its coincidences, if it has any and is to be `rankable`."""
    try:
        with np.load(path) as arrays:

            def group(prefix: str) -> dict[str, Any]:
                names = [name for name in arrays if name.startswith(f"{prefix}/")]
                return {name.partition("/")[2]: arrays[name] for name in names}

            listed, seconds, facts = json.loads(str(arrays["about"]))
            gates, slid, found = list(map(tuple, listed)), group("background"), None
            if rankable and (places := group("places")):
                found = Coincidences(
                    features=group("features"),
                    reported=group("reported"),
                    background_seconds=seconds,
                    gates=gates,
                    facts=facts,
                    **places,
                )
            background = Triggers.from_columns(slid) if slid else None
            triggers = Triggers.from_columns(group("triggers"))
    except (zipfile.BadZipFile, EOFError, KeyError, ValueError) as error:
        raise DataError(f"{path} is damaged ({error}). Delete it, and search again.") from error
    return Analysis(triggers, gates, background, seconds, facts, found)
