"""One detector's pieces, joined into unbroken series and searched for gaps."""

from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate, pairwise

import attrs
import numpy as np
from numpy.typing import NDArray

from chirpsmith.errors import DataError
from chirpsmith.gw import spans
from chirpsmith.gw.strain import Floats, Series

_SCAN_SAMPLES = 2**20
_MAX_SCALE_JUMP = 1e8

Levels = tuple[float, float]
"""The size of a piece's samples at its start and at its end; 0 in a gap."""


@attrs.define
class _Joined:
    """The samples of several pieces, each less the start that an earlier one has covered."""

    pieces: list[tuple[Series, int]]
    _ends: list[int] = attrs.field(init=False)

    def __attrs_post_init__(self) -> None:
        self._ends = list(accumulate(len(piece.samples) - skip for piece, skip in self.pieces))

    def __len__(self) -> int:
        return self._ends[-1]

    def __getitem__(self, part: slice) -> Floats:
        position, stop, _ = part.indices(len(self))
        blocks: list[Floats] = [np.empty(0, np.float32)]
        while position < stop:
            which = bisect_right(self._ends, position)
            samples, until = self.pieces[which][0].samples, min(stop, self._ends[which])
            shift = len(samples) - self._ends[which]
            blocks.append(samples[position + shift : until + shift])
            position = until
        return np.concatenate(blocks)


def join(pieces: Iterable[Series]) -> list[Series]:
    """Unbroken series in order of time. Pieces may overlap only where they agree."""
    runs: list[list[tuple[Series, int]]] = []
    for piece in sorted(pieces, key=lambda piece: (piece.start, -piece.end)):
        last = runs[-1][-1][0] if runs else None
        overlap = len(last.samples) - last.index(piece.start) if last else -1
        if last and overlap > 0:
            _require_agreement(last, piece)
        if last is None or overlap < 0 or last.rate != piece.rate:
            runs.append([(piece, 0)])
        elif overlap < len(piece.samples):
            runs[-1].append((piece, overlap))
    return [
        attrs.evolve(run[0][0], samples=_Joined(run)) if len(run) > 1 else run[0][0] for run in runs
    ]


def _require_agreement(first: Series, second: Series) -> None:
    offset = first.index(second.start)
    shared = min(len(first.samples) - offset, len(second.samples))
    for begin in range(0, shared, _SCAN_SAMPLES):
        end = min(begin + _SCAN_SAMPLES, shared)
        ours, theirs = first.samples[offset + begin : offset + end], second.samples[begin:end]
        if first.rate != second.rate or not np.allclose(ours, theirs, 1e-6, 0, equal_nan=True):
            raise DataError(
                f"{first.origin} and {second.origin} hold different {first.detector} data for "
                f"the time from GPS {second.start:.0f}. Pass only one of them."
            )


def levels(series: Series) -> Levels:
    count = len(series.samples)
    ends = series.samples[0 : min(64, count)], series.samples[max(count - 64, 0) : count]
    first, last = (float(np.nan_to_num(np.abs(end).max(initial=0), posinf=0)) for end in ends)
    return first, last


def require_one_scale(pieces: Iterable[tuple[Series, Levels]]) -> None:
    """Refuse neighbours that would join in a step."""
    ordered = sorted(pieces, key=lambda pair: (pair[0].detector, pair[0].start))
    for (first, (_, before)), (second, (after, _)) in pairwise(ordered):
        joined = (first.detector, first.rate) == (second.detector, second.rate)
        joined &= first.index(second.start) <= len(first.samples)
        low, high = sorted((before, after))
        if joined and low > 0 and high / low > _MAX_SCALE_JUMP:
            raise DataError(
                f"{first.origin} and {second.origin} differ in scale by {high / low:.0e}: one of "
                "them seems to carry a dynamic-range factor, such as PyCBC's 2**69."
            )


def gaps(series: Series, within: spans.Span | None = None) -> spans.Spans:
    """The whole seconds that hold NaN, infinity, zeros or a constant in place of data."""
    start, end = within or series.span
    step = max(_SCAN_SAMPLES // series.rate, 1)
    masks = [
        _unusable(series.read(first, min(first + step, end)).reshape(-1, series.rate))
        for first in range(start, end, step)
    ]
    return spans.where(np.concatenate([np.empty(0, bool), *masks]), start)


def _unusable(seconds: Floats) -> NDArray[np.bool_]:
    # Rounding can make one sample zero, or two equal, but not more.
    bad = ~np.isfinite(seconds).all(axis=1)
    if not seconds.all():
        bad |= (seconds == 0).sum(axis=1) > 1
    repeats = seconds[:, 8::8] == seconds[:, :-8:8]
    return bad | (repeats[:, :-2] & repeats[:, 1:-1] & repeats[:, 2:]).any(axis=1)
