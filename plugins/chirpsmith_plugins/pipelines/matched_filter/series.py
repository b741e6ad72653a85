"""One template's SNR series over the whole band, and its chi-squared test."""

from collections.abc import Iterable
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from chirpsmith.gw.compiling import kernel
from chirpsmith.gw.filters import Complexes, Singles
from chirpsmith.gw.strain import Floats
from chirpsmith_plugins.pipelines.matched_filter.blocks import SERIES_RATE, Blocks
from chirpsmith_plugins.pipelines.matched_filter.fourier import inverse_plan

CHISQ_BINS = 8
PAD = 64
"""Zero samples before a series, so that windows may reach past its start."""
_STRIDE = 64


@attrs.frozen(eq=False)
class Filter:
    """A template against one detector's blocks, normalised so that noise has E|z|^2 = 2."""

    blocks: Blocks
    detector: int
    template: Complexes
    edges: NDArray[np.int64]
    """The bins that split its squared SNR into `CHISQ_BINS` equal parts."""

    @classmethod
    def of(cls, blocks: Blocks, detector: int, conjugate: Complexes) -> "Filter":
        return cls(blocks, detector, *_normalised(conjugate, blocks.weights[detector]))

    def fill(self, series: Complexes, which: Iterable[int]) -> None:
        """Write the SNR that these blocks give into `series`, which starts with `PAD` zeros."""
        blocks, plan = self.blocks, inverse_plan(1, len(self.template))
        product, output = plan.input_array[0], plan.output_array[0]
        length = blocks.step * SERIES_RATE
        valid = output[round(blocks.lead * SERIES_RATE) :][:length]
        for block in which:
            np.multiply(self.template, blocks.spectra[self.detector, block], out=product)
            plan.execute()
            target = series[PAD + block * length : -PAD][:length]
            target[:] = valid[: len(target)]

    def reduced_chisq(self, times: Floats, snr: Complexes) -> Floats:
        """Allen's test of how evenly `snr` is spread over the bins, at seconds into the strain."""
        blocks = self.blocks
        which = np.clip(times // blocks.step, 0, len(blocks) - 1).astype(np.int64)
        turns = (times - which * blocks.step + blocks.lead) / blocks.seconds
        parts = _bin_sums(self.template, blocks.spectra[self.detector], self.edges, which, turns)
        # The last bin is the widest, and is what the others leave.
        power = np.sum(np.abs(parts) ** 2, axis=1) + np.abs(snr - parts.sum(axis=1)) ** 2
        return (CHISQ_BINS * power - np.abs(snr) ** 2) / (2 * CHISQ_BINS - 2)


@kernel("Tuple((c8[::1], i8[::1]))(c8[::1], f4[::1])")
def _normalised(template: Complexes, weights: Singles) -> tuple[Complexes, NDArray[np.int64]]:
    power, total = np.empty(len(template), np.float32), 1e-12
    for i in range(len(template)):
        power[i] = weights[i] * (template[i].real ** 2 + template[i].imag ** 2)
        total += power[i]
    edges, index, running = np.zeros(CHISQ_BINS, np.int64), 0, 0.0
    for edge in range(1, CHISQ_BINS):
        while index < len(power) and running + power[index] / 2 < total * edge / CHISQ_BINS:
            running += power[index]
            index += 1
        edges[edge] = index
    return template * np.float32(1 / np.sqrt(total)), edges


@kernel("c16[:, ::1](c8[::1], c8[:, ::1], i8[::1], i8[::1], f8[::1])")
def _bin_sums(
    template: Complexes, spectra: Complexes, edges: NDArray[Any], which: NDArray[Any], turns: Floats
) -> NDArray[np.complex128]:
    sums = np.zeros((len(which), len(edges) - 1), np.complex128)
    ramp = np.empty(_STRIDE, np.complex64)
    for row in range(len(which)):
        step, leap = np.exp(2j * np.pi * turns[row]), 1 + 0j
        for i in range(_STRIDE):
            ramp[i] = leap
            leap *= step
        for part in range(len(edges) - 1):
            rotation = np.exp(2j * np.pi * turns[row] * edges[part])
            for first in range(edges[part], edges[part + 1], _STRIDE):
                ours, theirs = template[first:], spectra[which[row], first:]
                real = imaginary = np.float32(0)
                for i in range(min(_STRIDE, edges[part + 1] - first)):
                    value = ours[i] * theirs[i] * ramp[i]
                    real += value.real
                    imaginary += value.imag
                sums[row, part] += complex(real, imaginary) * rotation
                rotation *= leap
    return sums
