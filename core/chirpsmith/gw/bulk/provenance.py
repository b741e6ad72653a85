"""What a search's results rest on."""

import hashlib
import platform
from collections import defaultdict
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from chirpsmith import config
from chirpsmith.caching import package_key
from chirpsmith.gw import spans
from chirpsmith.gw.features import added_features, source_key
from chirpsmith.gw.results import Coverage
from chirpsmith.gw.survey import checksum

_PACKAGES = ("chirpsmith", "numpy", "scipy", "numba", "pyfftw", "h5py", "lalsuite", "pycbc")
_WITHOUT_EFFECT = {"sandbox", "device"}


def versions() -> dict[str, str]:
    return {"python": platform.python_version(), **{name: version(name) for name in _PACKAGES}}


def pipeline_identity(pipeline: Any) -> dict[str, Any]:
    """All about a pipeline that decides its triggers. A file counts by its content alone."""
    settings = config.flattened(config.unstructure(pipeline, free=False), "pipeline.")
    return {
        "the pipeline": type(pipeline).__name__,
        "the pipeline's code": [source_key(type(pipeline)), *package_key(type(pipeline))],
        "the release": version("chirpsmith"),
        "the added features": [feature.stored_key for feature in added_features()],
        **{
            name: f"SHA-256 {checksum(Path(value))}" if _names_a_file(value) else value
            for name, value in settings.items()
            if _WITHOUT_EFFECT.isdisjoint(name.split("."))
        },
    }


def data_identity(checksums: Mapping[str, str], coverage: Coverage) -> dict[str, str]:
    """All about the data that does. Files may move, as between a cluster's nodes."""
    files: dict[str, str] = defaultdict(str)
    for path, digest in sorted(checksums.items(), key=lambda item: item[1]):
        files[f"the checksum of {Path(path).name}"] += digest[:12]
    where = hashlib.sha256(repr(coverage.owned).encode()).hexdigest()[:6]
    cut = f"{spans.seconds(coverage.owned)} s in {len(coverage.owned)} chunks (layout {where})"
    return {
        "the detectors": " and ".join(coverage.detectors),
        **files,
        "the time left by gaps, masks, vetoes and range": cut,
    }


def _names_a_file(value: Any) -> bool:
    return isinstance(value, str) and ("/" in value or "." in value) and Path(value).is_file()
