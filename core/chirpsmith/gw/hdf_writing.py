"""A new HDF5 file on a disk that may fill up.

Once a write has failed, HDF5 cannot close the file, and crashes the process as it exits. So the
failure is kept from it, and raised when it has closed.
"""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py


class _Forgiving(io.FileIO):
    failure: OSError | None = None

    def write(self, data: Any) -> int:
        def in_full() -> None:
            rest = memoryview(data).cast("B")
            while rest:
                rest = rest[io.FileIO.write(self, rest) :]

        self._unless_failed(in_full)
        return memoryview(data).nbytes

    def truncate(self, size: int | None = None) -> int:
        self._unless_failed(lambda: io.FileIO.truncate(self, size))
        return size or 0

    def _unless_failed(self, change: Callable[[], object]) -> None:
        try:
            if not self.failure:
                change()
        except OSError as error:
            self.failure = error


@contextmanager
def new_file(path: Path) -> Iterator[h5py.File]:
    with _Forgiving(path, "w+") as target:
        try:
            with h5py.File(target, "w") as file:
                yield file
        finally:
            if target.failure:
                raise target.failure
