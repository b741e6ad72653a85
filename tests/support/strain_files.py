"""Strain written in each layout that users have."""

import gzip

import h5py
import numpy as np

from chirpsmith.gw.strain import Series

DQ_BITS = ["DATA", "CBC_CAT1", "CBC_CAT2", "CBC_CAT3", "BURST_CAT1", "BURST_CAT2"]
INJECTION_BITS = ["NO_CBC_HW_INJ", "NO_BURST_HW_INJ", "NO_DETCHAR_HW_INJ", "NO_CW_HW_INJ"]


def piece(series, start, end):
    """The part from `start` to `end` seconds after the series begins, as a copy."""
    samples = np.array(series.samples[round(start * series.rate) : round(end * series.rate)])
    return Series(series.detector, series.start + start, series.rate, samples)


def _mask(series, bits, off):
    mask = np.full(len(series.samples) // series.rate, 2 ** len(bits) - 1, np.int32)
    for name, (start, end) in off.items():
        if name in bits:
            mask[start:end] &= ~(1 << bits.index(name))
    return mask


def gwosc(path, series, off=None, dq_bits=DQ_BITS):
    with h5py.File(path, "w") as file:
        file["meta/Detector"] = series.detector
        file["strain/Strain"] = series.samples
        file["strain/Strain"].attrs.update(Xstart=series.start, Xspacing=1 / series.rate)
        for prefix, bits in (("simple/DQ", dq_bits), ("injections/Inj", INJECTION_BITS)):
            file[f"quality/{prefix}Shortnames"] = np.array(bits, "S")
            file[f"quality/{prefix}mask"] = _mask(series, bits, off or {})
            file[f"quality/{prefix}mask"].attrs.update(Xstart=series.start, Xspacing=1.0)
    return path


def _plain(path, key, series, **attributes):
    with h5py.File(path, "a") as file:
        file[key] = series.samples
        file[key].attrs.update(attributes)
    return path


def gwpy(path, series, name="GDS-CALIB_STRAIN"):
    return _plain(path, f"{series.detector}:{name}", series, x0=series.start, dx=1 / series.rate)


def mlgwsc(path, series):
    key = f"{series.detector}/{int(series.start)}"
    return _plain(path, key, series, start_time=series.start, delta_t=1 / series.rate)


def pycbc(path, series, step=None):
    return _plain(path, "data", series, start_time=series.start, delta_t=step or 1 / series.rate)


def text(path, series):
    header = (
        f"Gravitational wave strain for {series.detector}\n"
        f"This file has {series.rate} samples per second\n"
        f"starting GPS {series.start} duration {len(series.samples) // series.rate}"
    )
    with (gzip.open if path.suffix == ".gz" else open)(path, "wt") as file:
        np.savetxt(file, series.samples, header=header)
    return path


def frames(path, series, names=("GWOSC-4KHZ_R1_STRAIN",), off=None):
    from pycbc.frame import write_frame
    from pycbc.types import TimeSeries

    strain = TimeSeries(series.samples, 1 / series.rate, epoch=series.start)
    channels = {name: strain.copy() for name in names}
    if off:
        for name, bits in (("DQMASK", DQ_BITS), ("INJMASK", INJECTION_BITS)):
            channels[f"GWOSC-{name}"] = TimeSeries(_mask(series, bits, off), 1, epoch=series.start)
    write_frame(str(path), [f"{series.detector}:{n}" for n in channels], list(channels.values()))
    return path
