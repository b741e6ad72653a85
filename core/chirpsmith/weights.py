"""Trained models on disk: named arrays and JSON facts in one NumPy archive, with no pickle."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from chirpsmith.errors import DataError
from chirpsmith.files import written_whole

_HEADER = "chirpsmith"


def write_weights(
    path: Path, kind: str, version: int, facts: Mapping[str, Any], arrays: Mapping[str, Any]
) -> None:
    """Store a model of this `kind`, in this `version` of its format."""
    header = json.dumps({"kind": kind, "version": version, "facts": facts}, allow_nan=False)
    members: Any = {_HEADER: np.frombuffer(header.encode(), np.uint8), **arrays}
    with written_whole(path) as scratch, scratch.open("wb") as file:
        np.savez_compressed(file, **members)


def read_weights(
    path: Path, kind: str, version: int
) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    """The facts and arrays of a model, which must be of this `kind` and `version`."""
    if not path.is_file():
        raise DataError(f"There is no file {path}.")
    try:
        with np.load(path, allow_pickle=False) as archive:
            arrays = dict(archive)
        header = json.loads(arrays.pop(_HEADER).tobytes())
        found, facts = (header["kind"], header["version"]), header["facts"]
    except (OSError, ValueError, KeyError, TypeError, EOFError, BadZipFile) as error:
        raise DataError(f"{path} is damaged, or is no model from `chirpsmith train`.") from error
    if found[0] != kind:
        raise DataError(f"{path} is a model from `train {found[0]}`, not `train {kind}`.")
    if found[1] != version:
        raise DataError(
            f"{path} has format {found[1]} and this release reads {version}. Train it again."
        )
    return facts, arrays
