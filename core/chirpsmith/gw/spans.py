"""Sets of GPS time, as sorted lists of disjoint [start, end) pairs in whole seconds."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

Span = tuple[int, int]
Spans = list[Span]


def union(spans: Iterable[Span]) -> Spans:
    merged: Spans = []
    for start, end in sorted(span for span in spans if span[0] < span[1]):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged


def subtract(spans: Spans, holes: Spans) -> Spans:
    edges = np.unique(np.array([*spans, *holes], np.int64))
    kept = contains(spans, edges[:-1]) & ~contains(holes, edges[:-1])
    return union(zip(edges[:-1][kept].tolist(), edges[1:][kept].tolist(), strict=True))


def intersect(first: Spans, second: Spans) -> Spans:
    return subtract(first, subtract(first, second))


def remove(spans: Spans, cuts: Iterable[tuple[str, Spans]]) -> tuple[Spans, dict[str, Spans]]:
    """What is left after each named cut in turn, and what each took."""
    lost: dict[str, Spans] = {}
    for cause, when in cuts:
        if taken := intersect(spans, union(when)):
            lost[cause], spans = union(lost.get(cause, []) + taken), subtract(spans, taken)
    return spans, lost


def divide(span: Span, longest: int) -> Spans:
    """The fewest near-equal parts that are no longer than `longest`."""
    start, end = span
    count = -(-(end - start) // longest)
    return list(pairwise(start + (end - start) * part // count for part in range(count + 1)))


def contains(spans: Spans, times: NDArray[Any]) -> NDArray[np.bool_]:
    return np.searchsorted(np.ravel(spans), times, side="right") % 2 == 1


def seconds(spans: Iterable[Span]) -> int:
    return sum(end - start for start, end in spans)


def where(mask: NDArray[np.bool_], start: int) -> Spans:
    """The spans in which a 1 Hz `mask` that begins at `start` is true."""
    edges = (start + np.flatnonzero(np.diff(mask, prepend=False, append=False))).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))
