"""Parts of a cache key, each of which changes when what it stands for does."""

import hashlib
import inspect
import json
import os
from collections.abc import Iterable
from functools import cache
from importlib.metadata import distributions
from pathlib import Path

from chirpsmith.errors import DataError

_RELEASES = ("chirpsmith", "lalsuite", "numba", "numpy", "pycbc", "scipy")
DIGEST_CHARACTERS = 16


def file_key(paths: Iterable[Path]) -> list[object]:
    """Changes when any of a user's files does, even if a copy keeps its size and date."""
    try:
        states = [(path.resolve(), path.stat()) for path in paths]
    except FileNotFoundError as error:
        raise DataError(f"There is no file {error.filename}.") from error
    return [(str(path), s.st_size, s.st_mtime_ns, s.st_ctime_ns) for path, s in states]


def code_key(sources: Iterable[str | os.PathLike[str]]) -> list[object]:
    """Changes with these files, and with the code and arrays in these folders."""
    found = [
        path
        for source in map(Path, sources)
        for path in (sorted(source.rglob("*.*py")) if source.is_dir() else [source])
    ]
    code = b"".join(path.read_bytes() for path in found)
    return [hashlib.sha256(code).hexdigest()[:DIGEST_CHARACTERS]]


def package_key(thing: object) -> list[object]:
    """`code_key` of the whole package, or lone module, that defines a class or function.

    Empty for a script or notebook, which is edited between runs for other reasons.
    """
    module = inspect.getmodule(thing)
    if module is None or module.__name__ == "__main__" or not hasattr(module, "__file__"):
        return []
    home = Path(inspect.getfile(module))
    while module.__package__ and (home.parent / "__init__.py").is_file():
        home = home.parent
    return code_key([home])


def digest(key: object) -> str:
    """A name for `key`, any JSON value, under the releases that are installed."""
    text = json.dumps([key, _releases()], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:DIGEST_CHARACTERS]


@cache
def _releases() -> list[str]:
    # By name, since a machine that only filters on a GPU has no LAL or PyCBC.
    return [found.version for name in _RELEASES for found in distributions(name=name)]
