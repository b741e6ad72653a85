"""The checks and the networks of the CPU path, compiled.

`sources` is shaped (7, sources), with the rows of `COLUMNS`.
"""

import numpy as np
from numpy.typing import NDArray

from chirpsmith.gw.compiling import jitable, kernel
from chirpsmith.gw.strain import Floats
from chirpsmith_plugins.waveforms.surrogate import layout

COLUMNS = {
    **{"mass1": np.nan, "mass2": np.nan, "spin1z": 0.0, "spin2z": 0.0},
    **{"distance": 1.0, "inclination": 0.0, "coa_phase": 0.0},
}
"""With PyCBC's defaults."""


@kernel("b1(f8[:, ::1], f8, f8, f8, f8)")
def all_inside(
    sources: Floats, lightest: float, heaviest: float, ratio: float, spin: float
) -> bool:
    """A quick form of the domain's check, which then only has to word a refusal."""
    for mass1, mass2, spin1, spin2, distance, inclination, phase in sources.T:
        masses = lightest <= mass1 <= heaviest and lightest <= mass2 <= heaviest
        shape = mass1 <= ratio * mass2 and mass2 <= ratio * mass1
        # Not `isfinite`, which a compiler that may reorder sums takes to be always true.
        place = 0 < distance < np.inf and abs(inclination) < np.inf and abs(phase) < np.inf
        if not (masses and shape and place and abs(spin1) <= spin and abs(spin2) <= spin):
            return False
    return True


@kernel("b1(f8[::1])")
def is_rising(grid: Floats) -> bool:
    faults = 0
    for i in range(len(grid)):
        faults += not abs(grid[i]) < np.inf
    later = grid[1:]
    for i in range(len(later)):
        faults += later[i] < grid[i]
    return faults == 0


@jitable
def shape_of(sources: Floats, row: int) -> tuple[float, float, float]:
    """The mass ratio, and the heavier and the lighter body's spin."""
    heavy = 0 if sources[0, row] >= sources[1, row] else 1
    ratio = sources[heavy, row] / sources[1 - heavy, row]
    return ratio, sources[2 + heavy, row], sources[3 - heavy, row]


@jitable
def add_product(vector: Floats, matrix: Floats, total: Floats) -> None:
    """Four rows at a time, which must divide the length of `vector`."""
    for i in range(0, len(vector), 4):
        a, b, c, d = vector[i], vector[i + 1], vector[i + 2], vector[i + 3]
        for j in range(len(total)):
            early = a * matrix[i, j] + b * matrix[i + 1, j]
            total[j] += early + c * matrix[i + 2, j] + d * matrix[i + 3, j]


@jitable
def _activate(units: Floats) -> None:
    for j in range(len(units)):
        units[j] /= np.sqrt(1 + units[j] * units[j])


@kernel("f8[:, :, ::1](f8[:, ::1], f8, f8, i8[::1], f8[:, :, ::1], f8[:, :, ::1], f8[:, :, ::1])")
def network_coefficients(
    sources: Floats,
    log_max_ratio: float,
    max_spin: float,
    owners: NDArray[np.int64],
    first: Floats,
    second: Floats,
    last: Floats,
) -> Floats:
    """Shaped (sources, curves, rank), less the biases. Each bank adds to the curve that owns it."""
    coefficients = np.zeros((sources.shape[1], 4, last.shape[2]))
    width = last.shape[1]
    inputs, inner, outer = np.ones((sources.shape[1], 4)), np.empty(width), np.empty(width)
    for row in range(sources.shape[1]):
        ratio, spin1, spin2 = shape_of(sources, row)
        seen = layout.inputs(np.log(ratio), spin1, spin2, log_max_ratio, max_spin)
        inputs[row, 0], inputs[row, 1], inputs[row, 2] = seen
    for bank in range(len(owners)):  # outermost, so that its weights stay in the nearest cache
        one, two, three = first[bank], second[bank], last[bank]
        for row in range(sources.shape[1]):
            for j in range(width):
                inner[j], outer[j] = 0.0, two[width, j]
            add_product(inputs[row], one, inner)
            _activate(inner)
            add_product(inner, two, outer)
            _activate(outer)
            add_product(outer, three, coefficients[row, owners[bank]])
    return coefficients
