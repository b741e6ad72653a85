"""Noise power spectral densities: estimated from strain, or read from files."""

from pathlib import Path

import attrs
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from chirpsmith.errors import DataError
from chirpsmith.gw.filters import Singles, hann, short_transforms
from chirpsmith.gw.hdf import open_hdf
from chirpsmith.gw.psd_text import read_columns
from chirpsmith.gw.strain import Floats

_SEGMENTS_AT_ONCE = 32
_SMOOTHING_BINS = 9
_PLAUSIBLE_POWER = (1e-54, 1e-38)
"""Where the best point of any ground-based detector's PSD lies, in 1/Hz."""


@attrs.frozen(eq=False)
class Psd:
    """One-sided noise power in 1/Hz, positive at each of the rising `frequencies` in Hz."""

    frequencies: Floats
    power: Floats

    def at(self, frequencies: Floats) -> Floats:
        """Interpolated in the logarithm, and constant beyond the ends."""
        return np.exp(np.interp(frequencies, self.frequencies, np.log(self.power)))

    def require_strain_units(self, origin: str) -> None:
        """Refuse a PSD that cannot be that of physical strain."""
        best = self.at(np.linspace(50, 400, 100)).min()
        if not _PLAUSIBLE_POWER[0] < best < _PLAUSIBLE_POWER[1]:
            raise DataError(
                f"The noise in {origin} is {best**0.5:.1e} per root Hz, which is not strain. It "
                "may be whitened, or carry a dynamic-range factor such as PyCBC's 2**69."
            )


def welch(samples: Singles, rate: int, seconds: int, highest: float) -> Floats:
    """The median Welch PSD over half-overlapping Hann windows, from 0 to `highest` Hz.

    Bins are `1 / seconds` apart. Give samples near unity: see `filters.near_unity`.
    """
    window = hann(seconds * rate)
    step = len(window) // 2
    count, bins = len(samples) // step - 1, int(min(highest, rate / 2) * seconds) + 1
    amplitudes = np.empty((bins, count), np.float32)
    spectra = np.empty((_SEGMENTS_AT_ONCE, bins), np.complex64)
    for first in range(0, count, _SEGMENTS_AT_ONCE):
        batch = spectra[: count - first]
        short_transforms(samples[first * step :], window, step, 0, batch)
        amplitudes[:, first : first + len(batch)] = np.abs(batch).T
    amplitudes.sort()
    middle = amplitudes[:, [(count - 1) // 2, count // 2]].astype(np.float64)
    # The median of `count` exponential variables, over their mean.
    evens = 2.0 * np.arange(1, (count - 1) // 2 + 1)
    bias = 1 + np.sum(1 / (evens + 1) - 1 / evens)
    return (middle**2).mean(axis=1) * 2 / (bias * rate * float(window @ window))


def regularise(power: Floats, segments: int) -> Floats:
    """Smooth away the scatter of a Welch estimate over `segments` windows, but keep its lines."""
    padded = np.pad(power, _SMOOTHING_BINS // 2, mode="edge")
    floor = np.sort(sliding_window_view(padded, _SMOOTHING_BINS))[:, _SMOOTHING_BINS // 2]
    smooth = np.where(power > floor * (1 + 6 / segments**0.5), power, floor)
    return np.maximum(smooth, 1e-12 * np.median(smooth) + np.finfo(np.float32).tiny)


def read_psd(path: Path) -> Psd:
    """A PSD in PyCBC's HDF5 layout, or text columns of frequency and PSD or ASD.

    Zero and non-finite bins, such as those below a cut-off, count as missing.
    """
    if path.suffix.lower() in (".hdf", ".hdf5", ".h5"):
        with open_hdf(path) as file:
            if getattr(file.get("data"), "ndim", 0) != 1 or "delta_f" not in file["data"].attrs:
                raise DataError(f"{path} is no PSD of PyCBC's: a series `data` with a delta_f.")
            values = file["data"][()].astype(np.float64)
            frequencies = np.arange(len(values)) * float(file["data"].attrs["delta_f"])
    else:
        frequencies, values = read_columns(path)
    known = np.isfinite(values) & (values > 0) & np.isfinite(frequencies)
    frequencies, order = np.unique(frequencies[known], return_index=True)
    values = values[known][order]
    if not (len(values) > 1 and frequencies[0] <= 30 and frequencies[-1] >= 400):
        raise DataError(f"{path} must give the noise from 30 Hz or below to 400 Hz or above.")
    # Strain's ASD and PSD are some 23 orders of magnitude apart, so there is no doubt which it is.
    is_asd = np.median(values) > _PLAUSIBLE_POWER[1]
    psd = Psd(frequencies, values**2 if is_asd else values)
    psd.require_strain_units(str(path))
    return psd
