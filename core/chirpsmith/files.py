"""Outputs that appear whole or not at all, and replace nothing unasked."""

import glob
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from chirpsmith.errors import DataError, naming_a_full_disk
from chirpsmith.locks import reserved

PathLike = str | os.PathLike[str]

LARGEST_TEXT_MB = 200


def refuse_overwrite(path: Path, force: bool) -> None:
    """Stop before any work if writing `path` would destroy something."""
    if path.is_dir():
        raise DataError(f"{path} is a folder; name a file.")
    if path.exists() and not force:
        raise DataError(f"{path} exists. Choose another --out, or pass --force to replace it.")


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """Yield a scratch file name, and move that file to `path` if the block succeeds."""
    scratch = path.with_name(f".{path.name}.{os.getpid()}.partial")
    with naming_a_full_disk(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        if not os.access(path.parent, os.W_OK):
            raise DataError(f"Cannot write {path}: its folder is read-only.")
        try:
            yield scratch
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)


@contextmanager
def reserved_outputs(paths: Iterable[PathLike | None], force: bool) -> Iterator[None]:
    """Run a long job that ends by writing `paths`, of which None stands for one not asked for.

    It stops at once if one exists (unless `force`), cannot be written, or is another process's.
    """
    named = list(map(Path, filter(None, paths)))
    if len({path.resolve() for path in named}) < len(named):
        raise DataError(f"Two outputs have the one name {named[0]}.")
    with ExitStack() as stack:
        for path in named:
            stack.enter_context(reserved(path, path.with_name(f".{path.name}.lock")))
            refuse_overwrite(path, force)
            for abandoned in path.parent.glob(f".{glob.escape(path.name)}.*.partial"):
                abandoned.unlink()
        yield


@contextmanager
def written_together(paths: Sequence[Path], force: bool) -> Iterator[list[Path]]:
    """`written_whole` for the `reserved_outputs` of a long job, which runs inside the block.

    Old and new files never stand together, and the first comes last.
    """
    with reserved_outputs(paths, force), ExitStack() as stack:
        scratches = [stack.enter_context(written_whole(path)) for path in paths]
        with naming_a_full_disk(paths[0]):
            yield scratches
        for path in paths[:-1]:
            path.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with written_whole(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_figure(path: Path, figure: Any, dpi: int) -> None:
    """A Matplotlib figure, in the format of the file's suffix, or else as PNG."""
    with written_whole(path) as scratch:
        figure.savefig(scratch, format=path.suffix[1:] or "png", dpi=dpi)


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > LARGEST_TEXT_MB * 10**6:
            raise DataError(f"{path} is over the limit of {LARGEST_TEXT_MB} MB of text.")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeError as error:
        raise DataError(f"Cannot read {path} as UTF-8 text: {error}") from error


def read_json(path: Path, version: int, keys: Sequence[str] = ()) -> dict[str, Any]:
    """An object that we wrote, with this `format_version` and these `keys`."""
    try:
        content = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise DataError(f"{path} is not valid JSON: {error}") from error
    if not isinstance(content, dict) or content.get("format_version") != version:
        raise DataError(f"{path} is not Chirpsmith's, or not of format version {version}.")
    if missing := [key for key in keys if key not in content]:
        raise DataError(f"{path} is damaged: it lacks {', '.join(missing)}.")
    return content
