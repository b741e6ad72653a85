"""The `pipeline` problem's data: chunks of strain in the cache, and the truth, which stays here.

With weighted injections every chunk holds signals, and its own false alarms are the background.
So there is no signal-free twin to subtract, or to tell apart by its power.
"""

import hashlib
import json
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import attrs
import cattrs
import numpy as np

from chirpsmith.discovery.tasks import Arrays
from chirpsmith.gw import programs, spans
from chirpsmith.gw.datasets import Findings, Injections, Truth
from chirpsmith.gw.programs import ProgramInput
from chirpsmith.gw.strain import Segment
from chirpsmith.gw.triggers import Triggers, stitch


@attrs.frozen
class StoredChunk:
    file: str
    start: int
    """The GPS time of its first sample."""
    owned: tuple[int, int]
    segment: tuple[int, int]
    foreground: bool


@attrs.frozen(eq=False)
class StrainSplit:
    folder: Path
    chunks: Sequence[StoredChunk]
    """In order of time; a background chunk, where there is one, follows its foreground."""
    rate: int
    injections: Injections
    observed: spans.Span | None = None

    @property
    def identity(self) -> str:
        opening = np.load(self.folder / self.chunks[0].file, mmap_mode="r")[:, :8]
        facts = ([chunk.owned for chunk in self.chunks], np.signbit(opening).tolist())
        digest = hashlib.sha256(repr(facts).encode() + self.injections.times.round(3).tobytes())
        return digest.hexdigest()[:12]

    def __len__(self) -> int:
        return len(self.chunks)

    def inputs(self, index: int) -> Arrays:
        chunk = self.chunks[index]
        strain = np.load(self.folder / chunk.file, mmap_mode="r")
        return programs.call_inputs(strain, self.rate, np.random.default_rng([chunk.start, index]))

    def assemble(self, outputs: Sequence[Arrays]) -> tuple[Findings, Truth]:
        done = list(zip(self.chunks, outputs, strict=False))

        def gathered(foreground: bool) -> tuple[Triggers, list[spans.Span]]:
            ours = [(chunk, output) for chunk, output in done if chunk.foreground == foreground]
            owned = [chunk.owned for chunk, _ in ours]
            parts = [programs.triggers_from(output, chunk.start) for chunk, output in ours]
            return stitch(parts, owned), owned

        (found, searched), (noise, noise_spans) = gathered(True), gathered(False)
        segments = sorted({chunk.segment for chunk, _ in done})
        findings = Findings(found, noise if noise_spans else None, spans.seconds(noise_spans))
        return findings, Truth(self.injections, segments, spans.union(searched))


def store_chunks(
    given: ProgramInput,
    with_background: bool,
    folder: Path,
    foreground: Segment,
    background: Segment,
) -> None:
    """Put a segment in the cache, as a program will see it."""
    stored = []
    for chunk in foreground.chunks(given.chunking):
        twins = [chunk.segment, background.crop(chunk.segment.start, chunk.segment.end)]
        for index, segment in enumerate(twins[: 1 + with_background]):
            prepared, whole = given.prepare(segment), (foreground.start, foreground.end)
            name = f"{prepared.start}-{index}.npy"
            np.save(folder / name, prepared.strain)
            stored.append(StoredChunk(name, prepared.start, chunk.owned, whole, index == 0))
    (folder / f"{foreground.start}.json").write_text(json.dumps(cattrs.unstructure(stored)))


def stored_chunks(folder: Path) -> list[list[StoredChunk]]:
    """In order of time, each foreground chunk with its background, if that is kept."""
    listed = [entry for path in folder.glob("*.json") for entry in json.loads(path.read_text())]
    chunks = sorted(cattrs.structure(listed, list[StoredChunk]), key=lambda c: (c.start, c.file))
    return [list(twins) for _, twins in groupby(chunks, key=lambda chunk: chunk.start)]
