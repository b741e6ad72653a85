"""A noise curve as text: what `np.savetxt`, pandas or a spreadsheet makes of two columns."""

import csv
import math
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from chirpsmith.errors import DataError
from chirpsmith.files import read_text
from chirpsmith.gw.strain import Floats

_TINY = re.compile(r"\d[eE]-\d\d")
_COMMENT = re.compile(r"#(?![A-Z/0]+[!?]|N/A).*")  # but not a spreadsheet's #DIV/0!
_DECIMAL_COMMA = re.compile(r",(?!\d{3}([,.]|$))|\d{4},")  # one that cannot part thousands
_NAMES_FREQUENCY = re.compile(r"freq|^f\b|^hz$", re.IGNORECASE)
_ABOVE_ANY_NOISE = 1e-10


def read_columns(path: Path) -> tuple[Floats, Floats]:
    """The frequencies and the noise, which is NaN where a cell is empty."""
    bare = (_COMMENT.sub("", line).strip(" ") for line in read_text(path).splitlines())
    lines = [(number, line) for number, line in enumerate(bare, 1) if line.strip(',;"\t ')]
    start = next((row for row, (_, line) in enumerate(lines) if _is_data(line)), None)
    if start is None:
        raise DataError(f"{path} must hold two columns of numbers, frequency and noise.")
    separator = _separator(lines[start][1])
    rows = {number: _cells(line, separator) for number, line in lines[start:]}
    width = len(rows[lines[start][0]])
    for number, cells in rows.items():
        if len(cells) != width:
            raise DataError(f"{path}, line {number}, has {len(cells)} columns and not {width}.")
    table = np.transpose([_numbers(column) for column in zip(*rows.values(), strict=True)])
    headings = _cells(lines[start - 1][1], separator) if start else []
    frequency, noise = _chosen_columns(table, headings, path)
    for row in np.flatnonzero(~np.isfinite(table[:, frequency] + table[:, noise])):
        number, line = lines[start + row]
        blank = rows[number][noise].lower().lstrip("-+") in ("", "nan", "inf")
        if not (blank and math.isfinite(table[row, frequency])):
            raise DataError(f"{path}, line {number}, is no frequency and noise: {line[:80]!r}.")
    return table[:, frequency], table[:, noise]


def _is_data(line: str) -> bool:
    """False for a title or a row of headings."""
    cells = [cell for cell in _cells(line, _separator(line)) if cell]
    numbers = [cell for cell in cells if not math.isnan(_number(cell, False))]
    return len(numbers) == len(cells) > 1 or (
        any(map(_TINY.search, numbers)) and len(cells) <= len(numbers) + 2
    )


def _separator(line: str) -> str | None:
    """None stands for any run of spaces and tabs."""
    if ";" in line:
        return ";"
    spaced = re.search(r"\d\s+\d", line) and not re.search(r",\s|\s,", line)
    return "," if "," in line and not spaced else None


def _cells(line: str, separator: str | None) -> list[str]:
    cells = next(csv.reader([line], delimiter=separator)) if separator else line.split()
    return [cell.strip().strip('"') for cell in cells]


def _numbers(column: Sequence[str]) -> list[float]:
    decimal_comma = any(map(_DECIMAL_COMMA.search, column))
    return [_number(cell, decimal_comma) for cell in column]


def _number(cell: str, decimal_comma: bool) -> float:
    """NaN for what is none."""
    if decimal_comma:
        cell = re.sub(r"\.(?=\d{3}\b)", "", cell)
    text = cell.replace(",", "." if decimal_comma else "")
    try:
        return float("".join(text.split()))
    except ValueError:
        return math.nan


def _chosen_columns(table: Floats, headings: Sequence[str], path: Path) -> tuple[int, int]:
    """Where the frequency and the noise are. Strain noise is known by being tiny."""
    sizes = {
        place: float(np.median(column[known]))
        for place, column in enumerate(table.T)
        if (known := np.isfinite(column) & (column > 0)).mean() > 0.01
    }
    tiny = [place for place, size in sizes.items() if size < _ABOVE_ANY_NOISE]
    others = [place for place in sizes if place not in tiny]
    if len(others) == len(sizes) == 2:  # not strain, which the caller explains
        return others[0], others[1]
    if len(others) > 1 and len(headings) == table.shape[1]:
        others = [place for place in others if _NAMES_FREQUENCY.search(headings[place])]
    if len(others) != 1 or len(tiny) != 1:
        raise DataError(
            f"{path} must hold two columns, frequency and noise, but has {len(sizes)} of numbers."
        )
    return others[0], tiny[0]
