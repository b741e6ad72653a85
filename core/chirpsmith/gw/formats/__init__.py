"""One reader for each kind of strain file, chosen by the file's first bytes."""

from collections.abc import Callable, Sequence
from pathlib import Path

from chirpsmith.errors import DataError
from chirpsmith.gw.formats.channels import Channel
from chirpsmith.gw.formats.frames import read_frames
from chirpsmith.gw.formats.hdf5 import read_hdf5
from chirpsmith.gw.formats.text import read_text

_READERS: dict[bytes, Callable[[Path], Sequence[Channel]]] = {
    b"\x89HDF": read_hdf5,
    b"IGWD": read_frames,
}


def read_channels(path: Path) -> Sequence[Channel]:
    """Every series in a file that may be strain. No samples are kept in memory."""
    channels = _READERS.get(_signature(path), read_text)(path)
    if not channels:
        raise DataError(f"{path} holds no time series in a layout that Chirpsmith knows.")
    return channels


def is_frames(path: Path) -> bool:
    return _READERS.get(_signature(path)) is read_frames


def _signature(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(4)
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}.") from error
