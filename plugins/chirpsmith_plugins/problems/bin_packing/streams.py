"""Streams of items, how a program packs them, and the checks on its packing."""

import hashlib
from collections.abc import Callable, Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from chirpsmith.discovery.tasks import Arrays
from chirpsmith.errors import ProgramError

Integers = NDArray[np.int64]


@attrs.frozen(eq=False)
class Stream:
    items: Integers
    capacities: tuple[int, ...]
    """It is packed once into bins of each."""


def drive(priority: Callable[..., Any], inputs: Arrays) -> Arrays:
    """Inside the sandbox: each item's bin, shaped (capacities, items)."""
    items = inputs["items"]
    chosen = np.empty((len(inputs["capacities"]), len(items)), np.int64)
    for row, capacity in zip(chosen, inputs["capacities"], strict=True):
        room = np.full(len(items), capacity)
        for place, item in enumerate(items):
            fitting = (room >= item).nonzero()[0]
            scores = np.asarray(priority(item, room[fitting]))
            if scores.shape != fitting.shape or np.isnan(scores[best := scores.argmax()]):
                raise ProgramError("priority must return one number for each bin, and no NaN.")
            row[place] = fitting[best]
            room[row[place]] -= item
    return {"bins": chosen}


@attrs.frozen(eq=False)
class Streams:
    """A split. It ends with its shortest stream under another ending, to catch look-ahead."""

    streams: Sequence[Stream]

    @property
    def identity(self) -> str:
        return hashlib.sha256(b"".join(s.items.tobytes() for s in self.streams)).hexdigest()[:12]

    def __len__(self) -> int:
        return len(self.streams) + 1

    def inputs(self, index: int) -> Arrays:
        if index < len(self.streams):
            stream = self.streams[index]
            return {"items": stream.items, "capacities": np.array(stream.capacities)}
        twin = self.inputs(self._shortest)
        first, second = np.array_split(twin["items"], 2)
        return {**twin, "items": np.concatenate([first, np.roll(second, 1) // 2 + 1])}

    def assemble(self, outputs: Sequence[Arrays]) -> tuple[list[int], list[tuple[str, int]]]:
        """For each packing, the bins used; and the name of its group and the fewest possible."""
        used, bounds = [], []
        for stream, output in zip(self.streams, outputs, strict=False):
            items = stream.items
            for capacity, bins in zip(stream.capacities, _bins(output, stream), strict=True):
                loads = np.bincount(bins, items)
                if loads.max() > capacity:
                    raise ProgramError("A bin was filled past its capacity.")
                used.append(int(np.count_nonzero(loads)))
                group = f"{len(items)} items, capacity {capacity}"
                bounds.append((group, int(np.ceil(items.sum() / capacity))))
        if len(outputs) == len(self):
            stream = self.streams[self._shortest]
            first, second = (_bins(outputs[i], stream) for i in (self._shortest, -1))
            half = len(stream.items) // 2
            if not np.array_equal(first[:, :half], second[:, :half]):
                raise ProgramError("An item's bin changed with the items that came after it.")
        return used, bounds

    @property
    def _shortest(self) -> int:
        return int(np.argmin([len(stream.items) for stream in self.streams]))


def _bins(output: Arrays, stream: Stream) -> Integers:
    bins, count = output.get("bins", np.empty(0)), len(stream.items)
    whole = bins.shape == (len(stream.capacities), count) and bins.dtype == np.int64
    if not (whole and bins.min() >= 0 and bins.max() < count):
        raise ProgramError("The packing is malformed.")
    return bins
