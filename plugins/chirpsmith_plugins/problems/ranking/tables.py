"""Filtering once: the features of slid coincidences and of injections, kept in the cache."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import attrs
import numpy as np
from numpy.typing import NDArray

from chirpsmith.gw import spans
from chirpsmith.gw.coincidences import Coincidences, Features, cluster_starts
from chirpsmith.gw.strain import Floats, Segment

_KEPT_IN_FULL = 300
"""Thinning keeps this many of the loudest events by each statistic, and 300 / rank of the rest."""
_LEAST_CHANCE = 0.004


@attrs.frozen(eq=False)
class Events:
    """Clusters of rows. Each row is one template's coincidence."""

    features: Features
    sizes: NDArray[np.intp]
    times: Floats
    """Shaped (rows, 2): in the first and second detector."""
    weights: Floats

    @classmethod
    def of(cls, found: Coincidences, rows: NDArray[np.bool_]) -> Self:
        starts = cluster_starts(found.slide[rows], found.time[rows])
        return cls(
            {name: column[rows] for name, column in found.features.items()},
            np.diff(starts, append=rows.sum()),
            np.stack([found.time[rows], found.second_time[rows]], axis=1),
            np.ones(len(starts)),
        )

    @classmethod
    def join(cls, parts: Sequence["Events"]) -> Self:
        features = {n: np.concatenate([p.features[n] for p in parts]) for n in parts[0].features}
        names = ("sizes", "times", "weights")
        return cls(features, *(np.concatenate([getattr(p, n) for p in parts]) for n in names))

    @property
    def starts(self) -> NDArray[np.intp]:
        return np.cumsum(self.sizes) - self.sizes

    def thinned(self, statistics: Sequence[Floats], rng: np.random.Generator) -> "Events":
        """Fewer whole events, weighted so that any statistic's false-alarm rate is unbiased.

        What is loud by one statistic is often quiet by another, so several have a say, and every
        event has some chance.
        """
        chance = np.full(len(self.sizes), _LEAST_CHANCE)
        for stat in statistics:
            ranks = np.argsort(np.argsort(-np.maximum.reduceat(stat, self.starts))) + 1
            chance = np.maximum(chance, np.minimum(_KEPT_IN_FULL / ranks, 1))
        kept = rng.random(len(chance)) < chance
        rows = np.repeat(kept, self.sizes)
        features = {name: column[rows] for name, column in self.features.items()}
        return Events(features, self.sizes[kept], self.times[rows], 1 / chance[kept])

    def arrays(self, prefix: str) -> dict[str, Any]:
        own = {"_sizes": self.sizes, "_times": self.times, **self.features}
        return {prefix + name: array for name, array in own.items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any], prefix: str) -> Self:
        own = {n.removeprefix(prefix): arrays[n] for n in arrays if n.startswith(prefix)}
        sizes, times = own.pop("_sizes"), own.pop("_times")
        return cls(own, sizes, times, np.ones(len(sizes)))


@attrs.frozen(eq=False)
class Filtered:
    """One or more chunks."""

    signals: Events
    """The unslid events of the strain with injections."""
    noise: Events
    """The slid events of the strain without."""
    background_seconds: float
    searched: spans.Spans
    segments: list[spans.Span]

    @classmethod
    def read(cls, files: Sequence[Path]) -> Self:
        chunks = []
        for path in files:
            with np.load(path) as arrays:
                chunks.append(dict(arrays))
        return cls(
            Events.join([Events.from_arrays(chunk, "signals.") for chunk in chunks]),
            Events.join([Events.from_arrays(chunk, "noise.") for chunk in chunks]),
            float(sum(chunk["background_seconds"] for chunk in chunks)),
            spans.union(tuple(chunk["owned"].tolist()) for chunk in chunks),
            sorted({tuple(chunk["segment"].tolist()) for chunk in chunks}),
        )


def store_features(pipeline: Any, folder: Path, foreground: Segment, background: Segment) -> None:
    """Filter a segment's chunks. Injections get the PSD and drift of the noise without them."""
    for chunk in foreground.chunks(pipeline.chunking):
        noise = background.crop(chunk.segment.start, chunk.segment.end).in_memory()
        slid, injected = pipeline.coincidences(noise), pipeline.coincidences(chunk.segment, noise)
        store_chunk(folder, injected, slid, chunk.owned, (foreground.start, foreground.end))


def store_chunk(
    folder: Path, injected: Coincidences, slid: Coincidences, owned: spans.Span, segment: spans.Span
) -> None:
    np.savez(
        folder / f"chunk-{owned[0]:012d}.npz",
        **Events.of(injected, spans.contains([owned], injected.time)).arrays("signals."),
        **Events.of(slid, slid.slide > 0).arrays("noise."),
        background_seconds=slid.background_seconds,
        owned=owned,
        segment=segment,
    )


def stored_files(folder: Path) -> list[Path]:
    return sorted(folder.glob("chunk-*.npz"))


def owned_by(files: Sequence[Path]) -> spans.Spans:
    owned = []
    for path in files:
        with np.load(path) as arrays:
            owned.append(tuple(arrays["owned"].tolist()))
    return owned
