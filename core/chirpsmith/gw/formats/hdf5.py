"""Strain in HDF5, as GWOSC, gwpy, PyCBC and MLGWSC-1 lay it out."""

from pathlib import Path
from typing import Any

import attrs
import h5py
import numpy as np

from chirpsmith.gw.formats.channels import Channel, detector_in, failed_bits
from chirpsmith.gw.hdf import open_hdf
from chirpsmith.gw.spans import Spans
from chirpsmith.gw.strain import Floats

_AXES = (("Xstart", "Xspacing"), ("x0", "dx"), ("start_time", "delta_t"))
_GWOSC_MASKS = {
    "quality/simple/DQmask": "quality/simple/DQShortnames",
    "quality/injections/Injmask": "quality/injections/InjShortnames",
}


@attrs.frozen
class _StoredSamples:
    path: Path
    dataset: str
    length: int
    factor: float
    """What the stored values were multiplied by."""

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, part: slice) -> Floats:
        with open_hdf(self.path) as file:
            values = file[self.dataset][part]
        return values if self.factor == 1 else values.astype(np.float64) / self.factor


def read_hdf5(path: Path) -> list[Channel]:
    channels = []
    with open_hdf(path) as file:
        stated = _text(file["meta/Detector"][()]) if "meta/Detector" in file else ""
        failures = _gwosc_failures(file)

        def visit(key: str, item: Any) -> None:
            axis = next((a for a in _AXES if all(name in item.attrs for name in a)), None)
            if not (axis and isinstance(item, h5py.Dataset)) or key in _GWOSC_MASKS:
                return
            if item.ndim != 1 or item.dtype.kind != "f":
                return
            # MLGWSC-1 names each segment of one channel by its GPS start.
            group, _, last = key.rpartition("/")
            name = group if group and last.isdecimal() else key
            label = _text(item.attrs.get("channel", item.attrs.get("name", "")))
            detector = detector_in(stated) or detector_in(key) or detector_in(label)
            factor = item.attrs.get("dynamic_range_factor", file.attrs.get("dynamic_range_factor"))
            samples = _StoredSamples(path.absolute(), key, len(item), float(factor or 1))
            start, step = (float(item.attrs[attribute]) for attribute in axis)
            channels.append(Channel(name, detector, start, step, samples, failures))

        file.visititems(visit)
    return channels


def _gwosc_failures(file: h5py.File) -> dict[str, Spans]:
    failures: dict[str, Spans] = {}
    for mask, names in _GWOSC_MASKS.items():
        if mask in file:
            start = file[mask].attrs.get("Xstart", file["strain/Strain"].attrs["Xstart"])
            failures |= failed_bits(file[mask][()], list(map(_text, file[names][()])), start)
    return failures


def _text(value: Any) -> str:
    return value.decode() if isinstance(value, bytes) else str(value)
