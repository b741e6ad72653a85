"""Making an entry once, and keeping it from removal while it is in use."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from pathlib import Path

from chirpsmith import hooks
from chirpsmith.caching import entries
from chirpsmith.caching.keys import digest
from chirpsmith.errors import naming_a_full_disk
from chirpsmith.locks import locked


class Lease:
    """The entries that some work is using."""

    def __init__(self) -> None:
        self._locks = ExitStack()
        self._held: set[Path] = set()

    def hold(self, entry: Path) -> None:
        lock = entry.with_suffix(".use")
        if entry not in self._held or not lock.exists():
            self._locks.enter_context(locked(lock, shared=True))
            self._held.add(entry)
        lock.touch()

    def end(self) -> None:
        self._held.clear()
        self._locks.close()


process_lease = Lease()
_lease = ContextVar("lease", default=process_lease)


@contextmanager
def leased() -> Iterator[None]:
    """Entries used in this block are held until it ends, not until the process does."""
    lease = Lease()
    token = _lease.set(lease)
    try:
        yield
    finally:
        _lease.reset(token)
        lease.end()


def cached(kind: str, key: object, build: Callable[[Path], None], *, resumes: bool = False) -> Path:
    """The cache's folder for `key` (any JSON value), which `build` fills on first use.

    It appears whole or not at all, and no process removes it while this one may be using it.
    If `build` `resumes`, it is given the folder as an interrupted or killed call left it.
    """
    entry, limit = entries.cache_folder() / kind / digest(key), entries.limit_bytes()
    with naming_a_full_disk(entries.cache_folder()):
        entry.parent.mkdir(parents=True, exist_ok=True)
        _lease.get().hold(entry)
        if not entry.exists():
            with _turn_to_build(entry):
                if not entry.exists():
                    _build(entry, build, resumes)
                    entries.trim(limit)
    return entry


@contextmanager
def _turn_to_build(entry: Path) -> Iterator[None]:
    lock = entry.with_suffix(".lock")
    with ExitStack() as stack:
        try:
            stack.enter_context(locked(lock, wait=False))
        except BlockingIOError:
            hooks.notice(f"Waiting for another process, which is preparing {entry.parent.name}.")
            stack.enter_context(locked(lock))
        yield


def _build(entry: Path, build: Callable[[Path], None], resumes: bool) -> None:
    scratch = entry.with_suffix(f".{'kept' if resumes else os.getpid()}.partial")
    if not resumes:
        entries.discard_unfinished(entry)
    try:
        scratch.mkdir(exist_ok=True)
        build(scratch)
        scratch.rename(entry)
    except BaseException as error:
        if isinstance(error, Exception) or not resumes:  # as after a full disk
            entries.discard_unfinished(entry)
        raise
