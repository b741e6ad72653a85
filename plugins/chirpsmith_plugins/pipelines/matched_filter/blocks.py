"""Whitened strain cut into overlapping blocks, each as short as its templates allow."""

from typing import Self

import attrs
import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from chirpsmith.gw.filters import Complexes, Singles
from chirpsmith.gw.strain import Floats

RATE = 1024
"""Of the whitened strain."""
SERIES_RATE = 512
"""Of a complex SNR series, which holds the band from 0 to this many Hz."""
OVERLAPS = np.array([1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96])
"""The seconds by which blocks may overlap: a template's length and its ringing."""


@attrs.frozen(eq=False)
class Blocks:
    """Block b gives the SNR from `b * step` seconds on, starting `lead` seconds into it."""

    spectra: Complexes
    """Shaped (2, blocks, bins), scaled so that the sum against a template is sigma times SNR."""
    weights: Singles
    """Shaped (2, bins): the sum against a template's squared size is sigma squared."""
    seconds: int
    step: int
    lead: float

    @classmethod
    def of(cls, strain: Singles, inverse_asd: Floats, overlap: int, ringing: float) -> Self:
        """`strain` has a PSD of 1 in its band. `inverse_asd` is (2, bins), up to `RATE / 2`."""
        seconds = max(8, 2 ** int(np.ceil(np.log2(2.5 * overlap))))
        step, lead, bins = seconds - overlap, overlap - ringing, seconds * SERIES_RATE
        count = -(-strain.shape[1] // (step * RATE))
        padded = np.zeros((2, (count * step + overlap) * RATE), np.float32)
        padded[:, round(lead * RATE) :][:, : strain.shape[1]] = strain
        windows = sliding_window_view(padded, seconds * RATE, axis=1)[:, :: step * RATE]
        known = np.linspace(0, bins, inverse_asd.shape[1])
        gain = np.array([np.interp(np.arange(bins), known, row) for row in inverse_asd], np.float32)
        spectra = scipy.fft.rfft(windows)[..., :bins] * (gain[:, None] * (4 / seconds / RATE))
        return cls(spectra, gain**2 * (4 / seconds), seconds, step, lead)

    def __len__(self) -> int:
        return int(self.spectra.shape[1])
