"""What lies in the cache, and its removal.

An entry is a folder `KIND/DIGEST`, or a download in `gwosc/`. Its users share the lock
`KIND/DIGEST.use`, whose date is that of the last use. Nothing else in the folder is ever touched,
since `$CHIRPSMITH_CACHE` may name a place that holds a user's own files.
"""

import math
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import attrs

from chirpsmith.caching.keys import DIGEST_CHARACTERS
from chirpsmith.errors import SettingsError
from chirpsmith.locks import locked

GIGABYTE = 10**9
DEFAULT_LIMIT_GB = 20.0
DOWNLOADS = "gwosc"
DOWNLOADS_KEPT_DAYS = 30
"""`fetch` hands out their paths, so they are in use for a time after it ends."""
_STALLED = 300  # seconds without a byte, after which an unfinished download is abandoned


def cache_folder() -> Path:
    """`$CHIRPSMITH_CACHE`, or the user's cache folder."""
    from platformdirs import user_cache_path

    named = os.environ.get("CHIRPSMITH_CACHE") or user_cache_path("chirpsmith")
    return Path(named).expanduser().absolute()


def limit_bytes() -> int:
    """From `$CHIRPSMITH_CACHE_GB`, which reaches every process that shares the folder."""
    text = os.environ.get("CHIRPSMITH_CACHE_GB") or DEFAULT_LIMIT_GB
    with suppress(ValueError):
        if 0 <= float(text) < math.inf:
            return round(float(text) * GIGABYTE)
    raise SettingsError(f"CHIRPSMITH_CACHE_GB must be a number of gigabytes, not {text!r}.")


@attrs.frozen
class Entry:
    path: Path
    bytes: int
    last_used: float
    """In seconds since 1970."""

    @property
    def kind(self) -> str:
        return self.path.parent.name

    def remove(self) -> bool:
        """False, with nothing removed, if a process is using it."""
        if self.kind == DOWNLOADS:
            arriving = self.path.name.startswith(".") and self.last_used > time.time() - _STALLED
            if not arriving:
                self.path.unlink(missing_ok=True)
            return not arriving
        try:
            with locked(self.path.with_suffix(".use"), wait=False):
                discard_unfinished(self.path)
                with suppress(FileNotFoundError):  # first renamed, so that no half is left whole
                    self.path.rename(self.path.with_suffix(".removed.partial"))
                discard_unfinished(self.path)
                self.path.with_suffix(".lock").unlink(missing_ok=True)
        except (BlockingIOError, PermissionError):
            return False
        return True


def entries() -> list[Entry]:
    """The least recently used first."""
    found = []
    root, digest = cache_folder(), "[0-9a-f]" * DIGEST_CHARACTERS
    locks = [*root.glob(f"*/{digest}.lock"), *root.glob(f"*/{digest}.use")]
    for path, lock in {lock.with_suffix(""): lock for lock in locks}.items():
        with suppress(FileNotFoundError):  # another process has just removed it
            size = sum(_sizes(path, *_unfinished(path)))
            found.append(Entry(path, size, lock.stat().st_mtime))
    for path in root.glob(f"{DOWNLOADS}/*"):
        with suppress(FileNotFoundError):
            if path.is_file() and path.suffix != ".lock":
                state = path.stat()
                found.append(Entry(path, state.st_size, max(state.st_atime, state.st_mtime)))
    return sorted(found, key=lambda entry: entry.last_used)


def trim(limit: int) -> None:
    """Remove the least recently used entries that nobody is using, down to `limit` bytes."""
    found = entries()
    total, lately = sum(e.bytes for e in found), time.time() - DOWNLOADS_KEPT_DAYS * 86_400
    for entry in found:
        if total <= limit:
            return
        if not (entry.kind == DOWNLOADS and entry.last_used > lately) and entry.remove():
            total -= entry.bytes


def discard_unfinished(entry: Path) -> None:
    """What killed processes left of `entry`. The caller holds one of its locks alone."""
    for folder in _unfinished(entry):
        shutil.rmtree(folder, ignore_errors=True)


def _unfinished(entry: Path) -> list[Path]:
    return list(entry.parent.glob(f"{entry.name}.*.partial"))


def _sizes(*folders: Path) -> Iterator[int]:
    for folder in folders:
        yield from (path.lstat().st_size for path in folder.rglob("*") if path.is_file())
