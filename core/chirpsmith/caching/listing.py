"""`cache`: what is kept, and clearing it."""

from collections.abc import Sequence
from datetime import UTC, datetime
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import attrs

from chirpsmith.caching.entries import Entry, cache_folder, entries, limit_bytes
from chirpsmith.caching.filling import process_lease
from chirpsmith.errors import unknown_name


@attrs.frozen
class Contents:
    folder: Path
    limit_bytes: int
    entries: Sequence[Entry]
    """What is there now, the least recently used first."""
    freed_bytes: int

    @property
    def bytes(self) -> int:
        return sum(entry.bytes for entry in self.entries)

    def as_json(self) -> dict[str, Any]:
        kinds: dict[str, dict[str, Any]] = {}
        for entry in self.entries:
            kind = kinds.setdefault(entry.kind, {"entries": 0, "bytes": 0})
            kind["entries"] += 1
            kind["bytes"] += entry.bytes
            kind["last_used"] = datetime.fromtimestamp(entry.last_used, UTC).date().isoformat()
        return {
            "folder": str(self.folder),
            "bytes": self.bytes,
            "limit_bytes": self.limit_bytes,
            "freed_bytes": self.freed_bytes,
            "kinds": dict(sorted(kinds.items())),
        }


def cache(*kinds: str, clear: bool = False) -> Contents:
    """The cache's entries of these `kinds`, or of all.

    `clear` first removes them, except those that a running search or another process is using.
    """
    limit, found = limit_bytes(), entries()
    known = {entry.kind for entry in found}
    for kind in kinds:
        # A script may clear a kind that has not been made yet, so only a likely slip is refused.
        if not (cache_folder() / kind).is_dir() and get_close_matches(kind, known, cutoff=0.8):
            raise unknown_name("kind of cached work", kind, known)
    chosen = [entry for entry in found if not kinds or entry.kind in kinds]
    if clear:
        process_lease.end()
    kept = [entry for entry in chosen if not (clear and entry.remove())]
    freed = sum(entry.bytes for entry in chosen) - sum(entry.bytes for entry in kept)
    return Contents(cache_folder(), limit, kept, freed)
