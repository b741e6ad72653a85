"""Guards on a folder of results: against other processes, other files and other settings."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from chirpsmith import config, hooks, locks
from chirpsmith.errors import DataError, SettingsError


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make `folder`, and keep other processes out of it."""
    with locks.reserved(folder, folder / ".lock"):
        try:
            yield
        except KeyboardInterrupt:
            hooks.notice(f"Stopped. The work so far is in {folder}; the same command resumes it.")
            raise


def refuse_strangers(folder: Path, mark: str, outputs: Iterable[str]) -> None:
    """Without the file `mark`, any of `outputs` in `folder` is someone else's, and must stay."""
    for name in () if (folder / mark).exists() else outputs:
        if (folder / name).exists():
            raise DataError(f"{folder} holds a {name} but no {mark}. Choose another --out.")


def refuse_changes(folder: Path, stored: Mapping[str, Any], current: Mapping[str, Any]) -> None:
    changed = [name for name, value in stored.items() if current.get(name, value) != value]
    # Another plugin has other settings, which says nothing more.
    swapped = tuple(name.removesuffix("name") for name in changed if name.endswith(".name"))
    named = [name for name in changed if name.endswith(".name") or not name.startswith(swapped)]
    before, now = ({name: side[name] for name in named} for side in (stored, current))
    if changes := config.differences(before, now, repr):
        raise SettingsError(f"{folder} holds a different run: {changes}. Choose another --out.")
