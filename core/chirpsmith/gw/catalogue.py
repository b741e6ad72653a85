"""Events that are known already: the published ones of O1 to O3, and those in a user's lists."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from chirpsmith.errors import DataError
from chirpsmith.gw import spans
from chirpsmith.gw.strain import Floats
from chirpsmith.gw.timetables import lines_of, read_rows
from chirpsmith.gw.triggers import read_events

SHIPPED = Path(__file__).with_name("catalogue.csv")
BESIDE_STRAIN = "known-events*.csv"
"""Lists of this name count for the strain files in their folder. `fetch` writes them."""
LEAST_P_ASTRO = 0.9
MATCH_SECONDS = 1.0
MASK_SECONDS = (16, 4)
"""What is cut before and after a known event, where only noise is wanted."""

Known = dict[str, float]
"""GPS times by name."""


def known_events(lists: Iterable[Path], start: float, end: float) -> Known:
    """Those that reach into the time from `start` to `end`."""
    known: Known = {}
    for path in (SHIPPED, *lists):
        for label, time in _probable(path) if h5py.is_hdf5(path) else _listed(path):
            name = label or f"GPS {time:.2f}"
            if abs(known.get(name, time) - time) > MATCH_SECONDS:  # a label, not a name
                name = f"{name} {time:.2f}"
            if start - MASK_SECONDS[1] <= time <= end + MASK_SECONDS[0]:
                known[name] = time
    return known


def _listed(path: Path) -> Iterator[tuple[str, float]]:
    _, header = next(lines_of(path), ("", ""))
    if re.match(r"\W*time\W+stat\W+var\b", header):
        raise DataError(
            f"{path} is a table of all triggers, most of them noise. Give the candidates.hdf "
            "beside it, or a list of times and names alone."
        )
    for row in read_rows(path):
        if len(row.times) != 1:
            raise DataError(f"{row.place} must hold one GPS time, and may hold a name.")
        yield re.sub(r"-v\d+$", "", row.words[0]) if row.words else "", row.times[0]


def _probable(path: Path) -> Iterator[tuple[str, float]]:
    """The likely signals in an earlier search's candidate table."""
    table = read_events(path)
    if "p_astro" not in table.extra:
        raise DataError(f"{path} is no candidate table: it lacks p_astro.")
    likely = table[table.extra["p_astro"] >= LEAST_P_ASTRO]
    return zip(likely.extra.get("known_as", [""] * len(likely)), likely.time.tolist(), strict=True)


def lists_beside(files: Iterable[Path]) -> list[Path]:
    folders = sorted({file.parent for file in files})
    return [path for folder in folders for path in sorted(folder.glob(BESIDE_STRAIN))]


def masks(known: Mapping[str, float]) -> spans.Spans:
    before, after = MASK_SECONDS
    return spans.union((int(time) - before, int(time) + 1 + after) for time in known.values())


def names_at(known: Mapping[str, float], times: Floats) -> NDArray[Any]:
    """For each time the known event's name, or empty text."""
    names = np.full(len(times), "", object)
    order = np.argsort(times)
    for name, time in reversed(list(known.items())):
        window = np.searchsorted(times, [time - MATCH_SECONDS, time + MATCH_SECONDS], sorter=order)
        names[order[slice(*window)]] = name
    return names
