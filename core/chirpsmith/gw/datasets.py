"""Data sets in MLGWSC-1's layout, and the records that metrics compare."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import attrs
import numpy as np
from numpy.typing import NDArray

from chirpsmith.errors import DataError
from chirpsmith.gw import spans
from chirpsmith.gw.formats.hdf5 import read_hdf5
from chirpsmith.gw.hdf import open_hdf
from chirpsmith.gw.reading import read_strain
from chirpsmith.gw.sources import Table, chirp_mass
from chirpsmith.gw.strain import Floats, Strain
from chirpsmith.gw.triggers import Triggers

MONTH_SECONDS = 2_592_000
EDGE_SECONDS = 30
"""Injections this close to a segment's end are not scored."""


@attrs.frozen(eq=False)
class Injections:
    """The signals in a data set: a table in order of `tc`, their geocentric merger time."""

    table: Table

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, rows: NDArray[np.bool_]) -> "Injections":
        return Injections({name: column[rows] for name, column in self.table.items()})

    @property
    def times(self) -> Floats:
        return self.table["tc"]

    @property
    def chirp_masses(self) -> Floats:
        return chirp_mass(self.table["mass1"], self.table["mass2"])

    @property
    def weighted(self) -> bool:
        """Whether they are importance samples, not draws from the population."""
        return "volume_weight" in self.table

    def volumes(self) -> Floats:
        """Weights in Mpc^3, whose mean over all of found x weight is the sensitive volume."""
        if self.weighted:
            return self.table["volume_weight"]
        sphere = 4 / 3 * np.pi * self.table["distance"].max() ** 3
        if "chirp_distance" not in self.table:
            return np.full(len(self), sphere)
        return sphere * (self.chirp_masses / self.chirp_masses.max()) ** 2.5


@attrs.frozen(eq=False)
class Truth:
    """What a search of some data should find."""

    injections: Injections
    """All of them, also those too near an end to score."""
    segments: list[spans.Span]
    """The unbroken stretches of the data, in order."""
    searched: spans.Spans
    """The part of them that was searched."""

    def scored(self) -> Injections:
        """The injections that count."""
        times = self.injections.times
        starts, ends = np.transpose(self.segments)
        home = np.maximum(np.searchsorted(starts, times, side="right") - 1, 0)
        inside = (times >= starts[home] + EDGE_SECONDS) & (times <= ends[home] - EDGE_SECONDS)
        inside &= spans.contains(self.searched, times)
        if not inside.any():
            raise DataError(f"No injection lies {EDGE_SECONDS} s or more inside the data.")
        return self.injections[inside]


@attrs.frozen(eq=False)
class Findings:
    """What a search did find."""

    foreground: Triggers
    background: Triggers | None = None
    """From data without the injections. If None, the foreground's false alarms serve."""
    background_seconds: float = 0.0
    thinned: bool = False
    """Whether each background event stands for several, as its column `weight` says."""
    traits: Mapping[str, Mapping[str, Floats]] = attrs.field(factory=dict)
    """For diagnostics: named properties of each `foreground` and `background` event."""


@attrs.frozen
class DataSet:
    """A folder with `foreground.hdf`, `background.hdf` and `injections.hdf`."""

    folder: Path

    def __attrs_post_init__(self) -> None:
        if missing := [path.name for path in self.files(self.folder) if not path.is_file()]:
            raise DataError(f"{self.folder} is not a data set: it lacks {', '.join(missing)}.")

    @staticmethod
    def files(folder: Path) -> list[Path]:
        return [folder / f"{name}.hdf" for name in ("foreground", "background", "injections")]

    def strain(self, which: Literal["foreground", "background"]) -> Strain:
        return read_strain([self.folder / f"{which}.hdf"])

    def injections(self) -> Injections:
        path = self.folder / "injections.hdf"
        with open_hdf(path) as file:
            if missing := [n for n in ("tc", "mass1", "mass2", "distance") if n not in file]:
                raise DataError(f"{path} lacks {', '.join(missing)}.")
            if file["tc"].dtype == np.float32:
                raise DataError(f"{path} stores tc as float32, which rounds GPS times.")
            order = np.argsort(file["tc"][()], kind="stable")
            table = {
                name: item[()][order].astype(np.float64)
                for name, item in file.items()
                if getattr(item, "shape", None) == order.shape and item.dtype.kind in "iuf"
            }
        return Injections(table)

    def truth(self) -> Truth:
        """The truth for a search of all the data. No strain is read."""
        channels = read_hdf5(self.folder / "foreground.hdf")
        if not channels:
            raise DataError(f"{self.folder / 'foreground.hdf'} holds no strain.")
        segments = sorted(
            (round(channel.start), round(channel.start + len(channel.samples) * channel.step))
            for channel in channels
            if channel.name == channels[0].name
        )
        return Truth(self.injections(), segments, spans.union(segments))
