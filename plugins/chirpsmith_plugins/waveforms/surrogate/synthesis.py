"""From coefficients to polarisations on any grid, compiled. `sources` is as in `kernels`."""

import math
from typing import Any

import numpy as np

from chirpsmith.gw.compiling import jitable, kernel
from chirpsmith.gw.sources import MPC_SECONDS, SOLAR_MASS_SECONDS
from chirpsmith.gw.strain import Floats
from chirpsmith_plugins.waveforms.surrogate import layout
from chirpsmith_plugins.waveforms.surrogate.kernels import add_product, shape_of
from chirpsmith_plugins.waveforms.surrogate.layout import NODES, WARPS

_SERIES = np.array([(-1) ** (n // 2) / math.factorial(n) for n in range(14)])
_BLOCK = 512  # samples; a block's amplitudes and phases stay in the nearest cache


@jitable
def _curve(coefficients: Floats, basis: Floats, scale: float, start: Floats) -> Floats:
    """`start` plus `scale` times the curve. The basis's last row is the mean."""
    curve = basis[-1].copy()
    add_product(coefficients, basis, curve)
    for j in range(NODES):
        curve[j] = start[j] + scale * curve[j]
    return curve


@jitable
def _differences(nodes: Floats, values: Floats) -> Floats:
    """Newton's divided differences, shaped (4, nodes): a cubic through each four nodes."""
    table = np.empty((4, NODES))
    for j in range(NODES):
        table[0, j] = values[j]
    for order in range(1, 4):
        lower, upper = table[order - 1], table[order - 1, 1:]
        ahead, row = nodes[order:], table[order]
        for j in range(NODES - order):
            row[j] = (upper[j] - lower[j]) / (ahead[j] - nodes[j])
    return table


@jitable
def _convention(shape: Any, nodes: Floats, phase: Floats, at: float, convention: Floats) -> float:
    """The constant that gives the spectrum LAL's phase at the reference frequency `at`."""
    at = min(at, convention[2])
    k = min(max(np.searchsorted(nodes, at) - 2, 0), NODES - 4)
    a, b, c = at - nodes[k], at - nodes[k + 1], at - nodes[k + 2]
    value = phase[0, k] + a * (phase[1, k] + b * (phase[2, k] + c * phase[3, k]))
    slope = layout.cubic_slope(a, b, c, phase[1, k], phase[2, k], phase[3, k])
    offset = layout.phase_offset(shape[0], shape[1], shape[2], at, convention[4:])
    return offset - convention[0] * value + convention[1] * at * slope


@jitable
def _interpolate(
    nodes: Floats, amplitude: Floats, phase: Floats, grid: Floats, unit: float, sampled: Floats
) -> None:
    """Fill `sampled`, shaped (2, samples), at a rising `grid * unit` that is within the nodes."""
    begin, k = 0, min(max(np.searchsorted(nodes, grid[0] * unit) - 2, 0), NODES - 4)
    count, per_unit = len(grid), 1 / unit
    density = (count - 1) / max(grid[-1] - grid[0], 1e-300)
    while begin < count:
        limit = nodes[k + 2] * per_unit if k < NODES - 4 else grid[-1]
        # On an even grid this guess is right, and the processor predicts the loops that mend it.
        end = max(int(min((limit - grid[0]) * density + 1, count)), begin)
        while end > begin and grid[end - 1] > limit:
            end -= 1
        while end < count and grid[end] <= limit:
            end += 1
        x0, x1, x2 = nodes[k], nodes[k + 1], nodes[k + 2]
        a0, a1, a2, a3 = amplitude[0, k], amplitude[1, k], amplitude[2, k], amplitude[3, k]
        p0, p1, p2, p3 = phase[0, k], phase[1, k], phase[2, k], phase[3, k]
        # Whole vectors, whose excess the next cubic overwrites. Unsigned, it needs no index check.
        stop = min(begin + (end - begin + 15) // 16 * 16, count)
        for i in range(np.uint64(begin), np.uint64(stop)):
            x = grid[i] * unit
            sampled[0, i] = a0 + (x - x0) * (a1 + (x - x1) * (a2 + (x - x2) * a3))
            sampled[1, i] = p0 + (x - x0) * (p1 + (x - x1) * (p2 + (x - x2) * p3))
        begin, k = end, k + 1


@jitable
def _cos_sin(angle: float) -> tuple[float, float]:
    """Good to 2e-8, by series that the compiler can vectorise, as it cannot cos and sin."""
    turn = angle * (0.5 / np.pi)
    x = np.pi * (turn - np.rint(turn))
    square, sine, cosine = x * x, 0.0, 0.0
    for order in range(len(_SERIES) - 2, -1, -2):
        cosine, sine = cosine * square + _SERIES[order], sine * square + _SERIES[order + 1]
    sine *= x
    return cosine * cosine - sine * sine, 2 * sine * cosine


@jitable
def _write_spectra(sampled: Floats, shift: float, sizes: Any, plus: Floats, cross: Floats) -> None:
    for i in range(len(plus) // 2):
        cosine, sine = _cos_sin(sampled[1, i] + shift)
        real, imaginary = sampled[0, i] * cosine, sampled[0, i] * sine
        plus[2 * i], plus[2 * i + 1] = sizes[0] * real, sizes[0] * imaginary
        cross[2 * i], cross[2 * i + 1] = sizes[1] * imaginary, -sizes[1] * real


@jitable
def _write_waves(sampled: Floats, shift: float, sizes: Any, plus: Floats, cross: Floats) -> None:
    for i in range(len(plus)):
        cosine, sine = _cos_sin(sampled[1, i] + shift)
        plus[i], cross[i] = sizes[0] * sampled[0, i] * cosine, sizes[1] * sampled[0, i] * sine


@jitable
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
    """Fill the zeros of `out`, shaped (2, sources, reals), on a rising grid of Hz or seconds.

    `bounds` holds the extent's `lowest`, `f_lower` and the reference frequency. `convention`
    holds `value`, `slope`, `latest`, `turns` and then the offset's terms.
    """
    lowest, f_lower, reference = bounds
    sampled, zeros, width = np.empty((2, _BLOCK)), np.zeros(NODES), 2 if spectral else 1
    for row in range(sources.shape[1]):
        ratio, spin1, spin2 = shape = shape_of(sources, row)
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
        for begin in range(first, last, _BLOCK):
            end = min(begin + _BLOCK, last)
            _interpolate(nodes, amplitude, phase, grid[begin:end], unit, sampled)
            targets = plus[width * begin : width * end], cross[width * begin : width * end]
            if spectral:
                _write_spectra(sampled, shift, sizes, *targets)
            else:
                _write_waves(sampled, shift, sizes, *targets)
