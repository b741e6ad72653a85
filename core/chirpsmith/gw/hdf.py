"""HDF5 files, with errors that name the file and a version on those that we write."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import h5py

from chirpsmith.errors import DataError
from chirpsmith.gw.hdf_writing import new_file

FORMAT_VERSION = 1
_VERSION_ATTRIBUTE = "chirpsmith_format_version"


@contextmanager
def open_hdf(path: Path, mode: str = "r") -> Iterator[h5py.File]:
    if mode == "r" and not path.is_file():
        raise DataError(f"There is no file {path}.")
    try:
        with new_file(path) if mode == "w" else h5py.File(path, mode) as file:
            if file.attrs.get(_VERSION_ATTRIBUTE, 0) > FORMAT_VERSION:
                raise DataError(f"{path} was written by a later release of Chirpsmith.")
            yield file
    except (OSError, KeyError, RuntimeError) as error:
        if mode == "w" and isinstance(error, OSError):
            raise  # for `written_whole`, which knows the name that the user gave
        verb = "read" if mode == "r" else "write"
        raise DataError(f"Cannot {verb} {path} as HDF5: {error}") from error


def stamp_version(file: h5py.File) -> None:
    file.attrs[_VERSION_ATTRIBUTE] = FORMAT_VERSION
