"""Text files of GPS times, as people type them and as spreadsheets and segment tools save them."""

import csv
import math
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from decimal import Decimal
from pathlib import Path

import attrs

from chirpsmith import hooks
from chirpsmith.errors import DataError
from chirpsmith.files import read_text
from chirpsmith.gw import spans

GPS_RANGE = (1e8, 1e10)
_WHOLE_SECOND_DIGITS = 10
_NUMBER = re.compile(r"\+?\d+([.,]\d*)?([eE]\+?\d\d?)?")
_COMMENT = re.compile(r"^\W?%.*|(^\W?|\s)#(?![A-Z/0]+[!?]|N/A).*")  # but not a cell's #REF!
_DETECTOR = re.compile(r"([HLVKGI][12])(:.*)?", re.IGNORECASE)


@attrs.frozen
class Row:
    place: str
    """The file, line number and line, for messages."""
    times: list[float]
    words: list[str]
    """The cells that are not numbers."""


def lines_of(path: Path) -> Iterator[tuple[str, str]]:
    """Each line that holds more than a comment, after its place for messages."""
    for number, whole in enumerate(read_text(path).splitlines(), start=1):
        # Files that were joined with `cat` have byte-order marks inside.
        line = _COMMENT.sub("", whole.strip(" \t\ufeff\x1a")).strip()
        if re.search(r"\w", line):
            yield f"{path}, line {number} ({line[:80]!r})", line


def cells_of(line: str, fits: Callable[[str], object]) -> list[str]:
    """Split at whichever delimiter gives the most cells that are what the caller looks for."""
    splits = [[line]]
    for delimiter in ";\t|, ":
        text = " ".join(line.split()) if delimiter == " " else line
        with suppress(csv.Error):
            (cells,) = csv.reader([text], delimiter=delimiter, skipinitialspace=True)
            splits.append([cell.strip() for cell in cells if cell.strip()])
    return max(splits, key=lambda cells: sum(bool(fits(cell)) for cell in cells))


def _gps(cell: str) -> Decimal | None:
    number = Decimal(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else None
    return number if number and GPS_RANGE[0] <= number < GPS_RANGE[1] else None


def read_rows(path: Path) -> Iterator[Row]:
    """The lines with GPS times. Titles and headers are passed over, and nothing else is."""
    begun, unread = False, None
    for place, line in lines_of(path):
        if line.startswith("<?xml"):
            raise DataError(f"{path} is XML. Save it as text, with one segment or event a line.")
        cells = cells_of(line, _gps)
        times = list(filter(None, map(_gps, cells)))
        if any(
            len(t.as_tuple().digits) < min(t.adjusted() + 1, _WHOLE_SECOND_DIGITS) for t in times
        ):
            raise DataError(f"{place} has a rounded time. Save it with every digit.")
        if times:
            begun = True
            words = [cell for cell in cells if not _NUMBER.fullmatch(cell)]
            yield Row(place, list(map(float, times)), words)
        elif (only_numbers := not re.search(r"[^\W\d]", line)) or re.search(r"\d\d", line):
            unread = place
            if begun or only_numbers or re.search(r"\d{9}|\d(\D\d{3}){2}", line):
                break
    else:
        unread = None if begun else unread
    if unread:
        raise DataError(f"{unread} holds no GPS time in plain digits, such as 1126259462.4.")


def read_vetoes(path: Path, detectors: Collection[str]) -> spans.Spans:
    """A segment list, widened to whole seconds, less the lines that name another detector."""
    found = []
    for row in read_rows(path):
        if len(row.times) != 2 or row.times[0] > row.times[1]:
            raise DataError(f"{row.place} must hold a GPS start and then a GPS end.")
        named = {match[1].upper() for match in map(_DETECTOR.fullmatch, row.words) if match}
        if not named or named.intersection(detectors):
            found.append((math.floor(row.times[0]), math.ceil(row.times[1])))
    if not found:
        hooks.notice(f"{path} lists no time to veto.")
    return spans.union(found)
