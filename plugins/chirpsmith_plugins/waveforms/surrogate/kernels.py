"""The surrogate on the CPU: networks, basis, interpolation and polarisations, compiled.

`sources` is shaped (7, sources), with the rows of `COLUMNS`.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from chirpsmith.gw.compiling import kernel
from chirpsmith.gw.sources import SOLAR_MASS_SECONDS
from chirpsmith.gw.strain import Floats
from chirpsmith_plugins.waveforms.surrogate import layout
from chirpsmith_plugins.waveforms.surrogate.layout import NODES, WARPS, shared

COLUMNS = {
    **{"mass1": np.nan, "mass2": np.nan, "spin1z": 0.0, "spin2z": 0.0},
    **{"distance": 1.0, "inclination": 0.0, "coa_phase": 0.0},
}
"""With PyCBC's defaults."""
MPC_SECONDS = 3.085677581491367e22 / 299_792_458.0
_BLOCK = 512  # samples; a block's amplitudes and phases stay in the nearest cache


@kernel("b1(f8[:, ::1], f8, f8, f8, f8)")
def all_inside(sources: Floats, lightest: float, heaviest: float, ratio: float, spin: float) -> bool:
    """A quick form of the domain's check, which then only has to word a refusal."""
    for mass1, mass2, spin1, spin2, distance, inclination, phase in sources.T:
        masses = lightest <= mass1 <= heaviest and lightest <= mass2 <= heaviest
        shape = mass1 <= ratio * mass2 and mass2 <= ratio * mass1
        place = distance > 0 and np.isfinite(distance + inclination + phase)
        if not (masses and shape and place and abs(spin1) <= spin and abs(spin2) <= spin):
            return False
    return True


@kernel("b1(f8[::1])")
def is_rising(grid: Floats) -> bool:
    faults = 0
    for i in range(len(grid)):
        faults += not np.isfinite(grid[i])
    later = grid[1:]
    for i in range(len(later)):
        faults += later[i] < grid[i]
    return faults == 0


@shared
def _shape(sources: Floats, row: int) -> tuple[float, float, float]:
    """The mass ratio, and the heavier and the lighter body's spin."""
    heavy = 0 if sources[0, row] >= sources[1, row] else 1
    ratio = sources[heavy, row] / sources[1 - heavy, row]
    return ratio, sources[2 + heavy, row], sources[3 - heavy, row]


@shared
def _add_product(vector: Floats, matrix: Floats, total: Floats) -> None:
    for i in range(len(vector)):
        weight, row = vector[i], matrix[i]
        for j in range(len(total)):
            total[j] += weight * row[j]


@shared
def _layer(values: Floats, weights: Floats, units: Floats) -> None:
    for j in range(len(units)):
        units[j] = weights[-1, j]
    _add_product(values, weights, units)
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
    inputs, inner, outer = np.empty(3), np.empty(last.shape[1]), np.empty(last.shape[1])
    for row in range(sources.shape[1]):
        ratio, spin1, spin2 = _shape(sources, row)
        seen = layout.inputs(np.log(ratio), spin1, spin2, log_max_ratio, max_spin)
        inputs[0], inputs[1], inputs[2] = seen
        for bank in range(len(owners)):
            _layer(inputs, first[bank], inner)
            _layer(inner, second[bank], outer)
            _add_product(outer, last[bank], coefficients[row, owners[bank]])
    return coefficients


@shared
def _curve(coefficients: Floats, basis: Floats, scale: float, start: Floats) -> Floats:
    """`start` plus `scale` times the curve. The basis's last row is the mean."""
    curve = basis[-1].copy()
    _add_product(coefficients, basis, curve)
    for j in range(NODES):
        curve[j] = start[j] + scale * curve[j]
    return curve


@shared
def _differences(nodes: Floats, values: Floats) -> Floats:
    """Newton's divided differences, shaped (4, nodes): a cubic through each four nodes."""
    table = np.empty((4, NODES))
    for j in range(NODES):
        table[0, j] = values[j]
    for order in range(1, 4):
        lower, upper, ahead, row = table[order - 1], table[order - 1, 1:], nodes[order:], table[order]
        for j in range(NODES - order):
            row[j] = (upper[j] - lower[j]) / (ahead[j] - nodes[j])
    return table


@shared
def _convention(shape: Any, nodes: Floats, phase: Floats, at: float, convention: Floats) -> float:
    """The constant that gives the spectrum LAL's phase at the reference frequency `at`."""
    at = min(at, convention[2])
    k = min(max(np.searchsorted(nodes, at) - 2, 0), NODES - 4)
    a, b, c = at - nodes[k], at - nodes[k + 1], at - nodes[k + 2]
    value = phase[0, k] + a * (phase[1, k] + b * (phase[2, k] + c * phase[3, k]))
    slope = layout.cubic_slope(a, b, c, phase[1, k], phase[2, k], phase[3, k])
    offset = layout.phase_offset(shape[0], shape[1], shape[2], at, convention[4:])
    return offset - convention[0] * value + convention[1] * at * slope


@shared
def _interpolate(
    nodes: Floats, amplitude: Floats, phase: Floats, grid: Floats, unit: float, sampled: Floats
) -> None:
    """Fill `sampled`, shaped (2, samples), at a rising `grid * unit` that is within the nodes."""
    begin, k = 0, min(max(np.searchsorted(nodes, grid[0] * unit) - 2, 0), NODES - 4)
    while begin < len(grid):
        limit, end = nodes[k + 2] / unit if k < NODES - 4 else np.inf, begin
        while end + 8 <= len(grid) and grid[end + 7] <= limit:
            end += 8
        while end < len(grid) and grid[end] <= limit:
            end += 1
        x0, x1, x2 = nodes[k], nodes[k + 1], nodes[k + 2]
        a0, a1, a2, a3 = amplitude[0, k], amplitude[1, k], amplitude[2, k], amplitude[3, k]
        p0, p1, p2, p3 = phase[0, k], phase[1, k], phase[2, k], phase[3, k]
        # An unsigned index is not checked for wrapping round, which lets the loop be vectorised.
        for i in range(np.uint64(begin), np.uint64(end)):
            x = grid[i] * unit
            sampled[0, i] = a0 + (x - x0) * (a1 + (x - x1) * (a2 + (x - x2) * a3))
            sampled[1, i] = p0 + (x - x0) * (p1 + (x - x1) * (p2 + (x - x2) * p3))
        begin, k = end, k + 1


@shared
def _cos_sin(angle: float) -> tuple[float, float]:
    """Good to 1e-9, by series that the compiler can vectorise, as it cannot cos and sin."""
    turn = angle * (0.5 / np.pi)
    x = np.pi * (turn - np.rint(turn))
    square, sine, cosine = x * x, 1.0, 1.0
    for order in (13, 11, 9, 7, 5, 3, 1):
        sine = 1 - sine * square * (1 / ((order + 2) * (order + 1)))
        cosine = 1 - cosine * square * (1 / ((order + 1) * order))
    sine *= x
    return cosine * cosine - sine * sine, 2 * sine * cosine


@shared
def _write_spectra(sampled: Floats, shift: float, sizes: Any, plus: Floats, cross: Floats) -> None:
    for i in range(len(plus) // 2):
        cosine, sine = _cos_sin(sampled[1, i] + shift)
        real, imaginary = sampled[0, i] * cosine, sampled[0, i] * sine
        plus[2 * i], plus[2 * i + 1] = sizes[0] * real, sizes[0] * imaginary
        cross[2 * i], cross[2 * i + 1] = sizes[1] * imaginary, -sizes[1] * real


@shared
def _write_waves(sampled: Floats, shift: float, sizes: Any, plus: Floats, cross: Floats) -> None:
    for i in range(len(plus)):
        cosine, sine = _cos_sin(sampled[1, i] + shift)
        plus[i], cross[i] = sizes[0] * sampled[0, i] * cosine, sizes[1] * sampled[0, i] * sine


@shared
def _time_of(frequency: float, nodes: Floats, phase: Floats) -> float:
    """When the wave first reaches `frequency`. Each first difference is a midpoint's rate."""
    rate, k = 2 * np.pi * frequency, 1
    while k < NODES - 2 and phase[1, k] < rate:
        k += 1
    share = (rate - phase[1, k - 1]) / (phase[1, k] - phase[1, k - 1])
    time = (nodes[k - 1] + nodes[k] + min(share, 1.0) * (nodes[k + 1] - nodes[k - 1])) / 2
    return max(time, nodes[0])


@kernel("void(f8[:,::1], f8[:,:,::1], f8[:,:,::1], f8[::1], f8[::1], f8[::1], b1, f8[:,:,::1])")
def synthesise(
    sources: Floats,
    coefficients: Floats,
    bases: Floats,
    bounds: Floats,
    convention: Floats,
    grid: Floats,
    spectral: bool,
    out: Floats,
) -> None:
    """Fill `out`, shaped (2, sources, reals), on a rising grid of Hz or seconds.

    `bounds` holds the extent's `lowest`, `f_lower` and the reference frequency. `convention`
    holds `value`, `slope`, `latest`, `turns` and then the offset's terms.
    """
    lowest, f_lower, reference = bounds
    sampled, zeros, width = np.empty((2, _BLOCK)), np.zeros(NODES), 2 if spectral else 1
    for row in range(sources.shape[1]):
        ratio, spin1, spin2 = shape = _shape(sources, row)
        mass = (sources[0, row] + sources[1, row]) * SOLAR_MASS_SECONDS
        per_eta, own = 1 / layout.symmetric_ratio(ratio), coefficients[row]
        nodes, scale, baseline = layout.frequency_nodes(ratio, spin1, spin2, lowest, WARPS)
        phase = _differences(nodes, _curve(own[1], bases[1], per_eta, baseline))
        shift = _convention(shape, nodes, phase, reference * mass, convention)
        shift += convention[3] * sources[6, row]
        size = mass / (sources[4, row] * MPC_SECONDS)
        if spectral:
            unit, start, size, which = mass, f_lower, size * mass, 0
        else:
            merger = layout.merger_time(nodes, phase[0])
            nodes, scale, baseline = layout.time_nodes(ratio, spin1, spin2, lowest, WARPS)
            nodes += merger
            phase = _differences(nodes, _curve(own[2], bases[2], per_eta, baseline))
            unit, start, which = 1 / mass, _time_of(f_lower * mass, nodes, phase) * mass, 3
        amplitude = _differences(nodes, scale * _curve(own[which], bases[which], 1.0, zeros))
        face_on = np.cos(sources[5, row])
        sizes = (size * (1 + face_on * face_on) / 2, size * face_on)
        first = np.searchsorted(grid, start)
        last = max(np.searchsorted(grid, nodes[-1] / unit), first)
        plus, cross = out[0, row], out[1, row]
        for polarisation in (plus, cross):
            polarisation[: width * first] = 0
            polarisation[width * last :] = 0
        for begin in range(first, last, _BLOCK):
            end = min(begin + _BLOCK, last)
            _interpolate(nodes, amplitude, phase, grid[begin:end], unit, sampled)
            targets = plus[width * begin : width * end], cross[width * begin : width * end]
            if spectral:
                _write_spectra(sampled, shift, sizes, *targets)
            else:
                _write_waves(sampled, shift, sizes, *targets)
