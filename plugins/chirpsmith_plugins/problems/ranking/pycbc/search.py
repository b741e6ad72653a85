"""A PyCBC search as a source of coincidences."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from attrs import field, frozen

from chirpsmith import config, hooks
from chirpsmith.caching import cached, file_key
from chirpsmith.config import doc, within
from chirpsmith.errors import DataError, SettingsError
from chirpsmith.gw import spans
from chirpsmith.gw.coincidences import Coincidences
from chirpsmith.gw.datasets import Injections
from chirpsmith.gw.detectors import light_travel_time
from chirpsmith.gw.locating import locate
from chirpsmith.gw.reading import choose_pair
from chirpsmith.gw.strain_settings import StrainSettings
from chirpsmith_plugins.problems.ranking import tables
from chirpsmith_plugins.problems.ranking.pycbc import files, pairing
from chirpsmith_plugins.problems.strain_source import preparing_code, stored_injections

_SHORTEST_SECONDS = 16


@frozen
class _Chunk:
    owned: spans.Span
    segment: spans.Span


@frozen
class PyCBCSearch:
    """Each of `triggers` is a file, a folder or a file list."""

    bank: Path | None = field(default=None, metadata=doc("The search's bank, in HDF5 or XML."))
    triggers: tuple[Path, ...] = field(
        default=(), metadata=doc("Both detectors' single-detector triggers, without injections.")
    )
    injection_triggers: tuple[Path, ...] = field(
        default=(), metadata=doc("The same, from a run with one set of injections.")
    )
    injections: Path | None = field(default=None, metadata=doc("That set, in HDF5 or XML."))
    distribution: files.Distribution | None = field(
        default=None, metadata=doc("What the injections' distances are uniform in.")
    )
    least_snr: float = field(
        default=0.0, validator=within(0), metadata=doc("Quieter triggers are not read.")
    )
    slack: float = field(
        default=0.002,
        validator=within(0, 0.02),
        metadata=doc("Seconds beyond the light travel time that still make a coincidence."),
    )
    slides: int = field(
        default=500, validator=within(1, 5000), metadata=doc("Time slides within each chunk.")
    )
    chunk_seconds: int = field(
        default=512, validator=within(32, 8192), metadata=doc("The longest stretch slid as one.")
    )

    @property
    def given(self) -> bool:
        return self != PyCBCSearch()

    def coincidences(self, reading: StrainSettings | None = None) -> Iterator[Coincidences]:
        """Those of `triggers`, slid and unslid, a chunk at a time."""
        for _, (found,) in self._paired([self.triggers], reading or StrainSettings(), []):
            yield found

    def prepared(
        self, reading: StrainSettings, ranges: Sequence[spans.Span]
    ) -> tuple[Path, Injections]:
        """The cache folder of `ranking`'s tables. No chunk crosses the end of one of `ranges`."""
        self._require("bank", "triggers", "injection_triggers", "injections")
        assert self.bank and self.injections
        runs, injections = [self.triggers, self.injection_triggers], self.injections
        plain, injected = map(_files, runs)
        if shared := set(plain) & set(injected):
            raise DataError(f"{min(shared)} is among both triggers and injection_triggers.")

        def build(folder: Path) -> None:
            table = files.read_injections(injections, self.distribution)
            owned = []
            for chunk, (slid, found) in self._paired(runs, reading, ranges):
                tables.store_chunk(folder, found, slid, chunk.owned, chunk.segment)
                owned.append(chunk.owned)
            if not spans.contains(spans.union(owned), table["tc"]).any():
                raise DataError(f"No injection of {injections} lies in the time that was searched.")
            np.savez(folder / "injections.npz", **table)  # type: ignore[arg-type]

        inputs = [self.bank, injections, *plain, *injected, *reading.lists(plain)]
        settings = [*map(config.unstructure, (self, reading)), ranges]
        code = preparing_code()
        folder = cached("ranking-data", [settings, file_key(inputs), code], build)
        return folder, stored_injections(folder)

    def _require(self, *names: str) -> None:
        for name in names:
            if not getattr(self, name):
                raise SettingsError(f"To rank PyCBC's triggers, set problem.pycbc.{name} too.")

    def _paired(
        self, runs: Sequence[Sequence[Path]], reading: StrainSettings, ranges: Sequence[spans.Span]
    ) -> Iterator[tuple[_Chunk, list[Coincidences]]]:
        """For each chunk that all `runs` searched, their coincidences. Only the first is slid."""
        self._require("bank", "triggers")
        assert self.bank
        bank = files.read_bank(self.bank)
        read = [files.read_triggers(_files(run), bank, self.least_snr) for run in runs]
        pair = choose_pair(set.intersection(*map(set, read)), reading.detectors, "Triggers are")
        held = [singles[name].searched for singles in read for name in pair]
        good = [reading.bounds(spans.union(span for each in held for span in each))]
        known = reading.known(_files(runs[0]), good[0])
        for searched in held:
            good = spans.intersect(good, searched)
        good, _ = spans.remove(good, reading.cuts(pair, known))
        parts = [spans.intersect(good, [span]) for span in sorted(ranges)] or [good]
        chunks = [chunk for part in parts for segment in part for chunk in self._cut(segment)]
        if not chunks:
            raise DataError(f"The triggers of {' and '.join(pair)} share no time that can be used.")
        window = light_travel_time(*pair) + self.slack
        for done, chunk in enumerate(chunks, start=1):
            ours = [[singles[name].between(*chunk.owned) for name in pair] for singles in read]
            slides = [self.slides, *[0] * (len(ours) - 1)]
            both = zip(ours, slides, strict=True)
            yield chunk, [pairing.coincide(t, bank, chunk.owned, window, n) for t, n in both]
            hooks.progress("Pairing triggers", done, len(chunks))

    def _cut(self, segment: spans.Span) -> list[_Chunk]:
        if spans.seconds([segment]) < _SHORTEST_SECONDS:
            return []
        return [_Chunk(owned, segment) for owned in spans.divide(segment, self.chunk_seconds)]


def _files(given: Sequence[Path]) -> list[Path]:
    return [file.path for file in locate(given, any_hdf5=True)]
