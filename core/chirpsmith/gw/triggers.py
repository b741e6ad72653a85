"""Triggers, and MLGWSC-1's events file."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import attrs
import h5py
import numpy as np
from numpy.typing import ArrayLike, NDArray

from chirpsmith.errors import DataError, ProgramError
from chirpsmith.files import PathLike, written_whole
from chirpsmith.gw.hdf import open_hdf, stamp_version
from chirpsmith.gw.spans import Span
from chirpsmith.spreadsheets import write_csv

if TYPE_CHECKING:
    from chirpsmith.gw.coincidences import Coincidences

CORE_COLUMNS = ("time", "stat", "var")
SEAM_SECONDS = 0.25
"""Two chunks' triggers this close to a seam, and to each other, are one event."""


def _column(values: ArrayLike) -> NDArray[np.float64]:
    array = np.atleast_1d(values)
    if array.ndim != 1 or array.dtype.kind not in "biuf":
        raise ProgramError(
            f"Triggers must be one-dimensional arrays of real numbers, not {array.dtype} "
            f"of shape {array.shape}."
        )
    if not np.isfinite(array).all():
        raise ProgramError("Triggers must be finite, and these hold NaN or infinity.")
    return array.astype(np.float64, copy=False)


def _times(values: ArrayLike) -> NDArray[np.float64]:
    times, dtype = _column(values), np.asarray(values).dtype
    if dtype.kind == "f" and np.abs(times).max(initial=0) * np.finfo(dtype).eps > 0.01:
        raise ProgramError(f"Trigger times are {dtype}, which rounds GPS times; use float64.")
    return times


@attrs.frozen(eq=False)
class Triggers:
    """Equally long columns. Anything malformed or not finite raises `ProgramError`."""

    time: NDArray[np.float64] = attrs.field(converter=_times)
    """GPS seconds."""
    stat: NDArray[np.float64] = attrs.field(converter=_column)
    """Higher is more like a signal."""
    var: NDArray[np.float64] = attrs.field(converter=_column)
    """The half-width, in seconds, of the window in which the merger lies."""
    extra: Mapping[str, NDArray[Any]] = attrs.field(factory=dict)

    def __attrs_post_init__(self) -> None:
        lengths = {name: len(column) for name, column in self.columns().items()}
        if len(set(lengths.values())) > 1:
            raise ProgramError(f"Triggers' columns must be equally long, not {lengths}.")
        if (self.var < 0).any():
            raise ProgramError("A trigger's var is a half-width, and cannot be negative.")

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: Any) -> Self:
        return self.from_columns({name: column[rows] for name, column in self.columns().items()})

    def columns(self) -> dict[str, NDArray[Any]]:
        return {"time": self.time, "stat": self.stat, "var": self.var, **self.extra}

    def with_columns(self, added: Mapping[str, NDArray[Any]]) -> Self:
        return self.from_columns({**self.columns(), **added})

    def loudest(self, count: int) -> Self:
        return self[np.argsort(-self.stat, kind="stable")[:count]]

    @classmethod
    def from_columns(cls, columns: Mapping[str, Any]) -> Self:
        extra = {name: column for name, column in columns.items() if name not in CORE_COLUMNS}
        return cls(columns["time"], columns["stat"], columns["var"], extra)

    @classmethod
    def join(cls, parts: Sequence["Triggers"]) -> Self:
        tables = [part.columns() for part in parts if len(part)]
        if not tables:
            return cls(np.empty(0), np.empty(0), np.empty(0))
        return cls.from_columns({n: np.concatenate([t[n] for t in tables]) for n in tables[0]})


@attrs.frozen
class Analysis:
    """What a pipeline makes of one chunk. All but the chunk's margins counts as analysed."""

    triggers: Triggers
    gates: Sequence[tuple[str, float]] = ()
    """The detector and GPS time of each glitch that was cut out."""
    background: Triggers | None = None
    """Triggers from time slides, if the pipeline makes its own."""
    background_seconds: float = 0.0
    facts: Mapping[str, Any] = attrs.field(factory=dict)
    """JSON values that describe the search, such as its number of templates."""
    coincidences: "Coincidences | None" = attrs.field(default=None, repr=False)
    """What was ranked, if another statistic could rank it anew."""


def stitch(parts: Sequence[Triggers], owned: Sequence[Span]) -> Triggers:
    """Join successive chunks' triggers in order of time, with an event on a seam kept once."""
    starts, ends = {start for start, _ in owned}, {end for _, end in owned}
    kept = []
    for part, (start, end) in zip(parts, owned, strict=True):
        # Two chunks can each place one event just inside the other, so both look past a seam.
        low, high = start - SEAM_SECONDS * (start in ends), end + SEAM_SECONDS * (end in starts)
        kept.append(part[(part.time >= low) & (part.time < high)])
    for later in range(1, len(kept)):
        if (seam := owned[later][0]) == owned[later - 1][1]:
            kept[later - 1] = _without_echoes(kept[later - 1], kept[later], seam)
            kept[later] = _without_echoes(kept[later], kept[later - 1], seam)
    joined = Triggers.join(kept)
    return joined[np.argsort(joined.time, kind="stable")]


def _without_echoes(triggers: Triggers, rivals: Triggers, seam: int) -> Triggers:
    """Drop triggers near the seam that have a rival as loud within `SEAM_SECONDS`."""
    near = np.flatnonzero(np.abs(triggers.time - seam) <= 2 * SEAM_SECONDS)
    rivals = rivals[np.abs(rivals.time - seam) <= 2 * SEAM_SECONDS].loudest(100)
    close = np.abs(triggers.time[near, None] - rivals.time) <= SEAM_SECONDS
    echoes = near[(close & (triggers.stat[near, None] <= rivals.stat)).any(axis=1)]
    return triggers[np.delete(np.arange(len(triggers)), echoes)]


def read_events(path: PathLike) -> Triggers:
    with open_hdf(Path(path)) as file:
        if missing := [name for name in CORE_COLUMNS if name not in file]:
            raise DataError(f"{path} is not an events file: it lacks {', '.join(missing)}.")
        shape = file["time"].shape
        names = [n for n in file if n in CORE_COLUMNS or getattr(file[n], "shape", None) == shape]
        try:
            return Triggers.from_columns({name: _values(file[name]) for name in names})
        except ProgramError as error:
            raise DataError(f"{path}: {error}") from error


def _values(dataset: Any) -> NDArray[Any]:
    is_our_text = dataset.dtype.kind == "O" and h5py.check_string_dtype(dataset.dtype)
    return dataset.asstr(errors="replace")[()] if is_our_text else dataset[()]


def write_events(
    path: PathLike, triggers: Triggers, attributes: Mapping[str, Any] | None = None
) -> None:
    """As HDF5, or as a spreadsheet, without the `attributes`, if the name ends in `.csv`."""
    if Path(path).suffix == ".csv":
        columns = {name: column.tolist() for name, column in triggers.columns().items()}
        write_csv(Path(path), [list(columns), *zip(*columns.values(), strict=True)])
        return
    with written_whole(Path(path)) as scratch, open_hdf(scratch, "w") as file:
        stamp_version(file)
        file.attrs.update(attributes or {})
        for name, column in triggers.columns().items():
            values = np.asarray(column)
            if values.dtype.kind in "OU":
                file.create_dataset(name, data=values.astype(object), dtype=h5py.string_dtype())
            else:
                file[name] = values
