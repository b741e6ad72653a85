"""The strain files that a user's files, folders and file lists stand for."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import unquote

import attrs
import h5py

from chirpsmith import hooks
from chirpsmith.errors import DataError
from chirpsmith.files import PathLike
from chirpsmith.gw.formats.hdf5 import read_hdf5
from chirpsmith.gw.timetables import cells_of, lines_of

SEARCH_MARK = "search.json"
"""A folder with this file holds a search's work, and no strain."""
_SUFFIXES = (".hdf5", ".hdf", ".h5", ".gwf", ".txt", ".txt.gz")
_LIST_SUFFIXES = (".lst", ".list", ".lcf", ".cache", ".csv")
_BINARY_SIGNATURES = (b"\x89HDF", b"IGWD", b"\x1f\x8b")
_HEAD_BYTES = 8192


@attrs.frozen
class StrainFile:
    path: Path
    detector: str | None = None
    """If the user has named it, as in `H1:path`."""


def locate(sources: Iterable[PathLike], any_hdf5: bool = False) -> list[StrainFile]:
    """Each file once, in the order given. With `any_hdf5`, a folder's need not hold strain."""
    found: dict[tuple[Path, str | None], StrainFile] = {}
    for source in sources:
        given = _named(str(source), Path())
        for entry in _listed(given) if _is_list(given.path) else [given]:
            paths = _strain_in(entry.path, any_hdf5) if entry.path.is_dir() else [entry.path]
            if not paths:
                raise DataError(f"{entry.path} holds no strain files ({', '.join(_SUFFIXES)}).")
            for path in paths:
                found.setdefault((path.resolve(), entry.detector), StrainFile(path, entry.detector))
    return list(found.values())


def refuse_replacing(outputs: Iterable[PathLike | None], sources: Iterable[object]) -> None:
    """Even `--force` must not replace the strain that a command reads."""
    if existing := [path for path in map(Path, filter(None, outputs)) if path.exists()]:
        files = locate(source for source in sources if isinstance(source, str | os.PathLike))
        for path in existing:
            if any(file.path.exists() and path.samefile(file.path) for file in files):
                raise DataError(f"{path} is one of the inputs. Choose another --out.")


def _named(text: str, base: Path) -> StrainFile:
    named = re.fullmatch(r"([A-Z]\d):(.+)", text)
    if named and not os.path.exists(base / text):  # noqa: PTH110
        return StrainFile(base / named[2], named[1])
    return StrainFile(base / text)


def _strain_in(folder: Path, any_hdf5: bool) -> list[Path]:
    """A folder's strain files or, if it has none, those of its subfolders."""
    inside, files = sorted(folder.glob("[!.]*")), []
    for path in inside:
        if path.suffix == ".txt" and not _is_strain(_head(path)):
            hooks.notice(f"Passing over {path}, which lacks the header of GWOSC's text strain.")
        elif path.name.endswith(_SUFFIXES):
            if not any_hdf5 and h5py.is_hdf5(path) and not read_hdf5(path):
                hooks.notice(f"Passing over {path}, which holds no time series.")
            else:
                files.append(path)
    below = [path for path in inside if path.is_dir() and not (path / SEARCH_MARK).exists()]
    if not files:
        return [file for path in below for file in _strain_in(path, any_hdf5)]
    for path in below:
        if any(file.suffix in (".hdf5", ".gwf") for file in path.glob("*")):
            hooks.notice(f"Passing over {path}. To search it too, name it beside {folder}.")
    return files


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES)


def _is_strain(head: bytes) -> bool:
    return head.startswith(_BINARY_SIGNATURES) or bool(re.search(rb"(?i)samples\s+per\s", head))


def _is_list(path: Path) -> bool:
    if not path.is_file() or _is_strain(head := _head(path)):
        return False
    return path.suffix in _LIST_SUFFIXES or any(suffix.encode() in head for suffix in _SUFFIXES)


def _listed(listing: StrainFile) -> Iterator[StrainFile]:
    """Paths, or a LAL cache's lines. Relative ones start at the list or, failing that, here."""

    def existing(text: str) -> StrainFile | None:
        if url := re.search(r"file://[^/]*(/.*)", text):
            text = unquote(url[1])
        text = str(Path(text).expanduser()) if text.startswith("~/") else text
        # Unlike pathlib's, this test takes a line that is too long for a name as no file.
        tried = (_named(text, base) for base in (listing.path.parent, Path()))
        return next((file for file in tried if os.path.exists(file.path)), None)  # noqa: PTH110

    count = 0
    for place, line in lines_of(listing.path):
        files = [
            existing(c) for c in cells_of(line, existing) if c == line or c.endswith(_SUFFIXES)
        ]
        is_heading = not (count or any(files) or any(mark in line for mark in ("/", *_SUFFIXES)))
        if not is_heading and not (files and all(files)):
            raise DataError(f"{place} names a file that does not exist.")
        for file in filter(None, files):
            count += 1
            yield attrs.evolve(file, detector=file.detector or listing.detector)
    if not count:
        raise DataError(f"{listing.path} lists no files.")
