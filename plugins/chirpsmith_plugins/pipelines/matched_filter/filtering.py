"""A bank set against one chunk: each template's length, loudness and prior in this noise."""

from functools import cached_property
from typing import Any, Self

import attrs
import numpy as np
from numpy.typing import NDArray

from chirpsmith.gw.compiling import kernel
from chirpsmith.gw.filters import Complexes, Singles
from chirpsmith.gw.strain import Floats
from chirpsmith_plugins.pipelines.matched_filter.bank import Bank
from chirpsmith_plugins.pipelines.matched_filter.blocks import OVERLAPS, RATE, Blocks


@attrs.frozen
class Effort:
    """How much is given up for speed."""

    first_pass_rate: int
    """Complex samples a second, and so the width in Hz of the band, in the first pass."""
    dropped_power: float
    """The share of a template's squared SNR that is cut from its long, low-frequency start."""
    ringing: float
    """Seconds allowed on each side of a template for the whitening filter."""
    threshold_relief: float
    """Taken off every squared threshold."""
    templates_per_trigger: int


FAST = Effort(256, 0.005, 0.25, 0.0, 8)
THOROUGH = Effort(512, 0.0001, 2.0, 4.0, 16)


@attrs.define(eq=False)
class Filtering:
    bank: Bank
    effort: Effort
    strain: Singles
    inverse_asd: Floats
    first_nodes: NDArray[np.int64]
    durations: Singles
    overlaps: NDArray[np.int64]
    sigmas: Floats
    """Shaped (2, templates): the optimal SNR at 1 Mpc."""
    _blocks: dict[int, Blocks] = attrs.field(factory=dict)

    @classmethod
    def of(cls, bank: Bank, effort: Effort, strain: Singles, inverse_asd: Floats) -> Self:
        frequencies = np.linspace(0, RATE / 2, inverse_asd.shape[1])
        weights = np.array(
            [bank.shapes.node_weights(frequencies, 4 * row**2) for row in inverse_asd]
        )
        # A template longer than half the data would mostly lie outside it.
        longest = min(strain.shape[1] / RATE / 2, OVERLAPS[-1] - 2 * effort.ringing)
        first_nodes, power = _starts(
            bank.shapes.amplitude, bank.lead_times, weights, effort.dropped_power, longest
        )
        durations = bank.lead_times[np.arange(len(bank)), first_nodes]
        overlaps = OVERLAPS[np.searchsorted(OVERLAPS, durations + 2 * effort.ringing)]
        return cls(
            bank, effort, strain, inverse_asd, first_nodes, durations, overlaps, np.sqrt(power)
        )

    @cached_property
    def log_priors(self) -> Floats:
        """The logarithm of each template's share of the signals that can be seen."""
        rates = self.bank.templates["weight"] * np.hypot(*self.sigmas) ** 3
        return np.log(np.maximum(rates / rates.sum(), 1e-12))

    def blocks(self, overlap: int) -> Blocks:
        if overlap not in self._blocks:
            made = Blocks.of(self.strain, self.inverse_asd, int(overlap), self.effort.ringing)
            self._blocks[overlap] = made
        return self._blocks[overlap]

    def spectra(self, rows: NDArray[Any], seconds: int, first_bin: int, bins: int) -> Complexes:
        shapes = self.bank.shapes
        return shapes.conjugate_spectra(rows, self.first_nodes[rows], seconds, first_bin, bins)


@kernel("Tuple((i8[::1], f8[:, ::1]))(f4[:, ::1], f4[:, ::1], f4[:, ::1], f8, f8)")
def _starts(
    amplitude: Singles, lead_times: Singles, weights: Singles, dropped: float, longest: float
) -> tuple[NDArray[np.int64], Floats]:
    """Each template's first node, and each detector's squared SNR from there on."""
    first_nodes, power = np.zeros(len(amplitude), np.int64), np.zeros((2, len(amplitude)))
    for row in range(len(amplitude)):
        levels, first, second = amplitude[row], 0.0, 0.0
        for node in range(len(levels)):
            first += levels[node] * levels[node] * weights[0, node]
            second += levels[node] * levels[node] * weights[1, node]
        floor, node = (1 - dropped) * (first + second), 0
        while node < len(levels) - 2:
            square = levels[node] * levels[node]
            rest = first - square * weights[0, node], second - square * weights[1, node]
            if rest[0] + rest[1] < floor and lead_times[row, node] <= longest:
                break
            (first, second), node = rest, node + 1
        first_nodes[row], power[0, row], power[1, row] = node, max(first, 1e-9), max(second, 1e-9)
    return first_nodes, power
