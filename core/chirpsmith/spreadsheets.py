"""CSV files in which text stays text."""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from chirpsmith.files import written_whole

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_csv(path: Path, rows: Iterable[Sequence[Any]]) -> None:
    with written_whole(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(map(_inert, row) for row in rows)


def append_row(path: Path, row: dict[str, Any]) -> None:
    """Add to a log in one write, so that processes can share it. A new log gets a header."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="utf-8", newline="") as file:
        text = io.StringIO()
        csv.writer(text).writerows([list(row)] * (not file.tell()) + [[*map(_inert, row.values())]])
        file.write(text.getvalue())


def _inert(cell: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell
