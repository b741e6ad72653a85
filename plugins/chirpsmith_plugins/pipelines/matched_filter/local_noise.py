"""Any glitch round each moment."""

import numpy as np
import scipy.fft
import scipy.ndimage

from chirpsmith.gw.conditioning import Conditioning
from chirpsmith.gw.filters import Singles
from chirpsmith.gw.strain import Floats
from chirpsmith_plugins.pipelines.matched_filter.blocks import RATE, SERIES_RATE, Blocks
from chirpsmith_plugins.pipelines.matched_filter.series import PAD, Filter
from chirpsmith_plugins.toolkit.grid import TRACK_RATE

_PULSES = ((30, 0.4), (40, 0.4), (55, 0.4), (75, 0.6), (105, 0.6), (150, 0.6), (230, 0.6))
"""Peak frequency and width in log frequency of whitened blips and tomtes."""


def pulse_snr(strain: Singles, conditioning: Conditioning) -> Singles:
    """A track for each detector: the best SNR of a short pulse. `strain` has a PSD of 1."""
    grid = np.arange(RATE // 2 + 1)
    band = np.tile((grid >= conditioning.low) & (grid <= conditioning.high), (2, 1)).astype(float)
    blocks = Blocks.of(strain, band, overlap=1, ringing=0.5)
    frequencies = scipy.fft.rfftfreq(blocks.seconds * RATE, 1 / RATE)[:-1].clip(1)
    series = np.zeros(strain.shape[1] * SERIES_RATE // RATE + 2 * PAD, np.complex64)
    loudest = np.zeros((2, len(series) - 2 * PAD), np.float32)
    for peak, width in _PULSES:
        shape = np.exp(-0.5 * (np.log(frequencies / peak) / width) ** 2).astype(np.complex64)
        for detector in range(2):
            Filter.of(blocks, detector, shape).fill(series, range(len(blocks)))
            np.maximum(loudest[detector], np.abs(series[PAD:-PAD]), out=loudest[detector])
    step = SERIES_RATE // TRACK_RATE
    return np.max([loudest[:, offset::step] for offset in range(step)], axis=0)


def largest_near(tracks: Singles, times: Floats, before: float, after: float) -> Singles:
    """Shaped like `times`, (rows, 2): each track's maximum from `before` s earlier to `after`."""
    first, last = round(-before * TRACK_RATE), round(after * TRACK_RATE)
    size, margin = last - first + 1, 4 * TRACK_RATE
    widest = scipy.ndimage.maximum_filter1d(np.pad(tracks, [(0, 0), (margin, margin)]), size)
    return widest[[0, 1], (times * TRACK_RATE).astype(int) + margin + first + size // 2]
