"""One reader for each kind of strain file, chosen by the file's first bytes."""

from pathlib import Path

from chirpsmith.errors import DataError
from chirpsmith.gw.formats.channels import Channel
from chirpsmith.gw.formats.frames import read_frames
from chirpsmith.gw.formats.hdf5 import read_hdf5
from chirpsmith.gw.formats.text import read_text


def read_channels(path: Path) -> list[Channel]:
    """Every series in a file that may be strain. No samples are kept in memory."""
    try:
        with path.open("rb") as file:
            signature = file.read(4)
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}.") from error
    channels = {b"\x89HDF": read_hdf5, b"IGWD": read_frames}.get(signature, read_text)(path)
    if not channels:
        raise DataError(f"{path} holds no time series in a layout that Chirpsmith knows.")
    return channels
