"""Strain in GWOSC's text files: three comment lines, then one sample a line."""

import gzip
import re
import tempfile
import zlib
from collections.abc import Iterator
from functools import cache
from itertools import chain, islice
from pathlib import Path

import attrs
import numpy as np

from chirpsmith.errors import DataError
from chirpsmith.gw.formats.channels import Channel, detector_in
from chirpsmith.gw.strain import Floats

_LINES_AT_ONCE = 2**16
_RATE = re.compile(r"([\d.]+)\s+samples per second", re.IGNORECASE)
_SPAN = re.compile(r"starting GPS\s+([\d.]+)\s+duration\s+([\d.]+)", re.IGNORECASE)


@attrs.frozen
class _SpilledSamples:
    """Samples parsed once into a temporary binary file, since text cannot be sliced."""

    path: Path
    length: int

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, part: slice) -> Floats:
        return np.array(np.memmap(self.path, np.float64, mode="r")[part])


def read_text(path: Path) -> list[Channel]:
    opener = gzip.open if path.suffix == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as lines:
            head = list(islice(lines, 50))
            comments = " ".join(word for line in head if "#" in line for word in line.split())
            rate, span = _RATE.search(comments), _SPAN.search(comments)
            if not (rate and span):
                raise DataError(
                    f"{path} is neither HDF5 nor a frame file, and lacks the comments of GWOSC's "
                    "text: '# ... 4096 samples per second' and '# starting GPS ... duration ...'."
                )
            samples = _spill(chain(head, lines), path)
    except (UnicodeError, EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise DataError(f"{path} is not HDF5, a frame file or whole UTF-8 text: {error}") from error
    expected = round(float(rate[1]) * float(span[2]))
    if len(samples) != expected or not expected:
        raise DataError(f"{path} holds {len(samples)} samples, but its header gives {expected}.")
    return [Channel("strain", detector_in(comments), float(span[1]), 1 / float(rate[1]), samples)]


def _spill(lines: Iterator[str], path: Path) -> _SpilledSamples:
    count = 0
    with tempfile.NamedTemporaryFile(dir=_scratch().name, delete=False) as spill:
        while block := list(islice(lines, _LINES_AT_ONCE)):
            values = [value for line in block if (value := line.partition("#")[0].strip())]
            try:
                spill.write(np.array(values, np.float64).data)
            except ValueError as error:
                raise DataError(f"{path} must hold one number a line: {error}.") from error
            count += len(values)
    return _SpilledSamples(Path(spill.name), count)


@cache
def _scratch() -> "tempfile.TemporaryDirectory[str]":
    return tempfile.TemporaryDirectory(prefix="chirpsmith-")
