"""Outputs that appear whole or not at all, and the cache folder."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from chirpsmith.errors import DataError

PathLike = str | os.PathLike[str]


def refuse_overwrite(path: Path, force: bool) -> None:
    """Stop before any work if writing `path` would destroy something."""
    if path.is_dir():
        raise DataError(f"{path} is a folder; name a file.")
    if path.exists() and not force:
        raise DataError(f"{path} exists. Choose another --out, or pass --force to replace it.")


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """Yield a scratch file name, and move that file to `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with written_whole(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise DataError(f"Cannot read {path} as UTF-8 text: {error}") from error


def read_json(path: Path, version: int) -> dict[str, Any]:
    """An object that we wrote, with this `format_version`."""
    try:
        content = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise DataError(f"{path} is not valid JSON: {error}") from error
    if not isinstance(content, dict) or content.get("format_version") != version:
        raise DataError(f"{path} is not Chirpsmith's, or not of format version {version}.")
    return content


def cache_folder() -> Path:
    """`$CHIRPSMITH_CACHE`, or the user's cache folder."""
    from platformdirs import user_cache_path

    return Path(os.environ.get("CHIRPSMITH_CACHE") or user_cache_path("chirpsmith")).absolute()


def file_key(paths: Iterable[Path]) -> list[object]:
    """Part of a cache key that changes when any of a user's files does."""
    try:
        return [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in paths]
    except FileNotFoundError as error:
        raise DataError(f"There is no file {error.filename}.") from error


def code_key(sources: Iterable[PathLike]) -> list[str]:
    """Part of a cache key that changes with these files and folders of code, or with LAL."""
    from importlib.metadata import version

    found = [
        p for s in map(Path, sources) for p in (sorted(s.rglob("*.*py")) if s.is_dir() else [s])
    ]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in found)).hexdigest()
    return [digest, *map(version, ("chirpsmith", "lalsuite", "numpy"))]


def cached(kind: str, key: object, build: Callable[[Path], None]) -> Path:
    """The cache's folder for `key` (any JSON value), which `build` fills on first use."""
    from filelock import FileLock

    digest = hashlib.sha256(json.dumps(key, sort_keys=True).encode()).hexdigest()
    folder = cache_folder() / kind / digest[:16]
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            scratch = folder.with_suffix(f".{os.getpid()}.partial")
            for abandoned in folder.parent.glob(f"{folder.name}.*.partial"):
                shutil.rmtree(abandoned, ignore_errors=True)
            scratch.mkdir()
            build(scratch)
            scratch.rename(folder)
    return folder
