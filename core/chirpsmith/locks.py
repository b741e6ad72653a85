"""Locks between processes. The system frees them when a process ends, however it ends."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from chirpsmith.errors import DataError


@contextmanager
def locked(path: Path, *, shared: bool = False, wait: bool = True) -> Iterator[None]:
    """Hold the lock file `path`. Without `wait`, raises `BlockingIOError` if another has it.

    Many may share a lock. A sole holder removes the file as it leaves.
    """
    # Network file systems lock a file for one holder only if it is open for writing.
    access, kind = (os.O_RDONLY, fcntl.LOCK_SH) if shared else (os.O_RDWR, fcntl.LOCK_EX)
    while True:
        descriptor = os.open(path, access | os.O_CREAT, 0o666)
        try:
            fcntl.flock(descriptor, kind if wait else kind | fcntl.LOCK_NB)
            if not _still_named(descriptor, path):
                continue
            try:
                yield
            finally:
                if not shared:
                    path.unlink(missing_ok=True)
            return
        finally:
            os.close(descriptor)


def _still_named(descriptor: int, path: Path) -> bool:
    """False if the holder before us removed the file while we waited for it."""
    with suppress(FileNotFoundError):
        return os.path.samestat(os.fstat(descriptor), path.stat())
    return False


@contextmanager
def reserved(path: Path, lock: Path) -> Iterator[None]:
    """Keep other processes from `path` by holding `lock`, or refuse at once if one has it."""
    with ExitStack() as stack:
        try:
            if not lock.parent.exists():
                stack.callback(_remove_if_empty, lock.parent)
                lock.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(locked(lock, wait=False))
        except BlockingIOError:
            raise DataError(f"Another process is using {path}.") from None
        except OSError as error:
            raise DataError(f"Cannot write {path}: {error.strerror}.") from error
        yield


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
