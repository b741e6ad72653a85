"""Templates as amplitude and phase at a few hundred frequencies, and their spectra on any grid."""

from typing import Any, Self

import attrs
import numpy as np
from numpy.typing import NDArray

from chirpsmith.gw.compiling import kernel
from chirpsmith.gw.filters import Complexes, Singles
from chirpsmith.gw.sources import Table, chirp_mass, chirp_time
from chirpsmith.gw.strain import Floats
from chirpsmith.protocols import WaveformGenerator

HIGHEST_HZ = 512.0
STRAIN_UNIT = 1e-20
"""Amplitudes are those at 1 Mpc, in this unit, which keeps them within single precision."""
_PHASE_TOLERANCE = 0.001  # radians, between the nodes
_WIDEST_STEP_HZ = 1.5


def node_frequencies(lightest_chirp_mass: float, lowest: float) -> Floats:
    """Frequencies between which the phase of the longest template is straight."""
    nodes = [lowest]
    while (f := nodes[-1]) < HIGHEST_HZ:
        curvature = 2 * np.pi * 8 / 3 * chirp_time(lightest_chirp_mass, f) / f
        nodes.append(f + min(np.sqrt(8 * _PHASE_TOLERANCE / curvature), _WIDEST_STEP_HZ, f / 100))
    return np.array(nodes)


@attrs.frozen(eq=False)
class Shapes:
    nodes: Floats
    """Frequencies in Hz."""
    amplitude: Singles
    phase: Singles
    """Unwrapped, with the merger at time 0. Both are shaped (templates, nodes)."""

    @classmethod
    def of(cls, sources: Table, waveform: WaveformGenerator, nodes: Floats) -> Self:
        plus, _ = waveform.frequency_domain({**sources, "distance": 1.0}, nodes)
        # Less the leading order, the phase changes slowly enough to be unwrapped.
        masses = chirp_mass(sources["mass1"], sources["mass2"])[:, None]
        leading = -1.2 * np.pi * chirp_time(1.0, 1.0) * (masses * nodes) ** (-5 / 3)
        phase = np.unwrap(np.angle(plus * np.exp(-1j * leading))) + leading
        return cls(nodes, (np.abs(plus) / STRAIN_UNIT).astype(np.float32), phase.astype(np.float32))

    def __len__(self) -> int:
        return len(self.phase)

    def lead_times(self) -> Singles:
        """Shaped (templates, nodes): the seconds from each frequency to the merger."""
        slopes = np.diff(self.phase) / (2 * np.pi * np.diff(self.nodes)).astype(np.float32)
        slopes *= self.amplitude[:, 1:] > 0.01 * self.amplitude[:, :1] * (self.nodes[1:] < 100)
        slopes[:, self.nodes[1:] > 400] = 0
        latest_first = np.maximum.accumulate(np.pad(slopes, [(0, 0), (0, 1)])[:, ::-1], axis=1)
        return np.ascontiguousarray(latest_first[:, ::-1])

    def node_weights(self, frequencies: Floats, density: Floats) -> Singles:
        """Weights that turn a sum over the nodes into an integral against `density`."""
        step = frequencies[1] - frequencies[0]
        total = np.append(0, np.cumsum(density) * step)
        limits = np.append(frequencies, frequencies[-1] + step) - step / 2
        edges = np.concatenate(
            [self.nodes[:1], (self.nodes[1:] + self.nodes[:-1]) / 2, self.nodes[-1:]]
        )
        return np.diff(np.interp(edges, limits, total)).astype(np.float32)

    def conjugate_spectra(
        self, rows: NDArray[Any], first_nodes: NDArray[Any], seconds: int, first_bin: int, bins: int
    ) -> Complexes:
        """Shaped (rows, bins), `1 / seconds` Hz apart. Each is zero below its first node."""
        spectra = np.zeros((len(rows), bins), np.complex64)
        positions = self.nodes * seconds - first_bin
        _interpolate(self.amplitude, self.phase, positions, rows, first_nodes, spectra)
        return spectra


@kernel("void(f4[:, ::1], f4[:, ::1], f8[::1], i8[::1], i8[::1], c8[:, ::1])")
def _interpolate(
    amplitude: Singles,
    phase: Singles,
    positions: Floats,
    rows: NDArray[Any],
    first_nodes: NDArray[Any],
    spectra: Complexes,
) -> None:
    sizes, turns = np.zeros(spectra.shape[1], np.float32), np.zeros(spectra.shape[1], np.float32)
    for target in range(len(rows)):
        levels, angles = amplitude[rows[target]], phase[rows[target]]
        sizes[:] = 0
        for node in range(first_nodes[target], len(positions) - 1):
            left, right = positions[node], positions[node + 1]
            begin, end = max(int(np.ceil(left)), 0), min(int(np.ceil(right)), len(sizes))
            rise = (levels[node + 1] - levels[node]) / (right - left)
            spin = (angles[node + 1] - angles[node]) / (right - left) / (2 * np.pi)
            for index in range(begin, end):
                turn = angles[node] / (2 * np.pi) + spin * (index - left)
                sizes[index] = levels[node] + rise * (index - left)
                turns[index] = turn - np.rint(turn)
        # Series for the half angle, which the compiler can vectorise, as it cannot sin and cos.
        for index in range(len(sizes)):
            x = np.float32(np.pi) * turns[index]
            square, sine, cosine = x * x, np.float32(1), np.float32(1)
            for order in (9, 7, 5, 3, 1):
                sine = np.float32(1) - sine * square * np.float32(1 / ((order + 2) * (order + 1)))
                cosine = np.float32(1) - cosine * square * np.float32(1 / ((order + 1) * order))
            sine *= x
            real, imaginary = cosine * cosine - sine * sine, np.float32(-2) * sine * cosine
            spectra[target, index] = complex(sizes[index] * real, sizes[index] * imaginary)
