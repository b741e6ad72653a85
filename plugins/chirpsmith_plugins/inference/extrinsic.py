"""The mean likelihood over time, sky and orientation, by importance sampling, compiled."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chirpsmith.gw.compiling import jitable, kernel
from chirpsmith.gw.strain import Floats
from chirpsmith_plugins.inference.distances import LOWEST_SNR, SNR_STEP

DRAWN = ("time", "longitude", "dec", "polarization", "face_on", "snr", "angle", "horizon")
"""What `extrinsic_means` tells of the draw that it picks."""
SPLINE_ORDER = 6
_SPLINE = (
    np.array(
        [
            [1, -5, 10, -10, 5, -1],
            [26, -50, 20, 20, -20, 5],
            [66, 0, -60, 0, 30, -10],
            [26, 50, 20, -20, -20, 10],
            [1, 5, 10, 10, 5, -5],
            [0, 0, 0, 0, 0, 1],
        ]
    )
    / 120
)
"""The quintic B-spline: each of six samples' weight, in rising powers of the way past the third."""
_SHARPNESS = 0.85  # of the proposal for arrival times, which must be broader than their posterior
_NOISE_WEIGHT = 30.0


@jitable
def _time_weights(series: NDArray[Any], gram: Floats, totals: Floats) -> None:
    """Running sums of a proposal weight for each gap between one detector's samples."""
    count = series.shape[1]
    power = np.zeros(count)
    for basis in range(len(series)):
        row, scale = series[basis], _SHARPNESS / 2 / max(gram[basis, basis], 1e-30)
        for i in range(count):
            power[i] = max(power[i], (row[i].real ** 2 + row[i].imag ** 2) * scale)
    top = max(power.max(), math.log(_NOISE_WEIGHT))
    floor = max(_NOISE_WEIGHT * math.exp(-top), 1e-9)
    faint = top + math.log(floor) - 2
    totals[:3] = 0
    for i in range(2, count - 1):
        level = max(power[i], power[i + 1]) if i < count - 3 else -1.0
        weight = floor + (math.exp(level - top) if level > faint else 0.0)
        totals[i + 1] = totals[i] + weight * (i < count - 3)


@jitable
def _invert(totals: Floats, value: float) -> tuple[float, float]:
    """Where a running sum reaches `value`, in samples, and its slope there."""
    cell = min(max(int(np.searchsorted(totals, value, side="right")) - 1, 2), len(totals) - 4)
    slope = totals[cell + 1] - totals[cell]
    return cell + min((value - totals[cell]) / slope, 0.999999), slope


@jitable
def _at(series: NDArray[Any], place: float) -> complex:
    cell = int(place)
    way, real, imaginary = place - cell, 0.0, 0.0
    for tap in range(SPLINE_ORDER):
        weight = _SPLINE[tap, 5]
        for power in (4, 3, 2, 1, 0):
            weight = weight * way + _SPLINE[tap, power]
        real += weight * series[cell - 2 + tap].real
        imaginary += weight * series[cell - 2 + tap].imag
    return complex(real, imaginary)


@jitable
def _form(tensor: Floats, a: Any, b: Any) -> float:
    total = 0.0
    for i in range(3):
        total += a[i] * (tensor[i, 0] * b[0] + tensor[i, 1] * b[1] + tensor[i, 2] * b[2])
    return total


@jitable
def _look_up(table: Floats, row: float, column: float) -> float:
    row, column = min(max(row, 0), len(table) - 1.001), min(max(column, 0), table.shape[1] - 1.001)
    i, j = int(row), int(column)
    near = table[i, j] + (column - j) * (table[i, j + 1] - table[i, j])
    far = table[i + 1, j] + (column - j) * (table[i + 1, j + 1] - table[i + 1, j])
    return near + (row - i) * (far - near)


@kernel(
    "f8[:,::1](c8[:,:,:,::1], f8[:,:,:,::1], f4[:,:,::1], f8[:,:,::1], f8[::1], f8[:,::1], f8[::1])"
)
def extrinsic_means(
    series: NDArray[Any],
    grams: Floats,
    randoms: Floats,
    geometry: Floats,
    timing: Floats,
    table: Floats,
    horizons: Floats,
) -> Floats:
    """Shaped (sources, 1 + DRAWN): the log of an unbiased mean over the prior, and one draw.

    `series` is (sources, detectors, bases, samples), the B-spline coefficients of each basis's
    overlap with the data, centred on the event. `grams` holds the bases' overlaps with each other.
    One basis is a face-on dominant mode; two are plus and cross. `randoms` is (sources, 8, draws):
    four uniform numbers, then the cosine and sine of an azimuth and of twice a polarisation.
    `geometry` holds both response tensors, then three axes, the first along the detectors' line.
    `timing` holds, in samples, the light travel time, the prior's half width and the first
    detector's place. `horizons` holds the `first` and `step` of the distance `table`.
    """
    count, bases, axes = series.shape[3], series.shape[2], geometry[2]
    travel, window, reach = timing[0], timing[1], math.ceil(timing[0]) + 1
    found = np.zeros((len(series), 1 + len(DRAWN)))
    totals, joint = np.empty((2, count)), np.zeros(count)
    for row in range(len(series)):
        for site in range(2):
            _time_weights(series[row, site], grams[row, site], totals[site])
        first, second = totals[0], totals[1]
        for i in range(count - 1):
            partners = second[min(i + reach + 1, count - 1)] - second[max(i - reach, 0)]
            joint[i + 1] = joint[i] + (first[i + 1] - first[i]) * partners
        top, total, draws = -np.inf, 0.0, randoms.shape[2]
        for draw in range(draws):
            u = randoms[row, :, draw]
            # Arrival times come from each detector's own SNR, and their difference fixes a ring.
            time, chance = _invert(joint, (draw + np.float64(u[0])) / draws * joint[-1])
            low = second[max(int(time) - reach, 0)]
            partners = second[min(int(time) + reach + 1, count - 1)] - low
            other, its_chance = _invert(second, low + u[1] * partners)
            along = (time - other) / travel
            if abs(along) >= 1:
                continue
            across = math.sqrt(1 - along * along)
            x = along * axes[0, 0] + across * (u[4] * axes[1, 0] + u[5] * axes[2, 0])
            y = along * axes[0, 1] + across * (u[4] * axes[1, 1] + u[5] * axes[2, 1])
            z = along * axes[0, 2] + across * (u[4] * axes[1, 2] + u[5] * axes[2, 2])
            centre = time + x * timing[2] + y * timing[3] + z * timing[4] - count // 2
            if abs(centre) > window:
                continue
            flat = math.sqrt(max(x * x + y * y, 1e-20))
            west, north = (y / flat, -x / flat, 0.0), (-x * z / flat, -y * z / flat, flat)
            face_on, overlap, power = 2.0 * u[2] - 1, 0j, 1e-30
            for site in range(2):
                tensor, place, gram = geometry[site], other if site else time, grams[row, site]
                a = _form(tensor, west, west) - _form(tensor, north, north)
                b = 2 * _form(tensor, west, north)
                plus, cross = a * u[6] + b * u[7], b * u[6] - a * u[7]
                if bases == 1:
                    plus, cross = plus * (1 + face_on * face_on) / 2, cross * face_on
                    overlap += complex(plus, cross) * _at(series[row, site, 0], place)
                    power += (plus * plus + cross * cross) * gram[0, 0]
                else:
                    overlap += plus * _at(series[row, site, 0], place)
                    overlap += cross * _at(series[row, site, 1], place)
                    power += plus * plus * gram[0, 0] + cross * cross * gram[1, 1]
                    power += 2 * plus * cross * gram[0, 1]
            horizon = math.sqrt(power)
            size = math.sqrt(overlap.real**2 + overlap.imag**2) if bases == 1 else overlap.real
            snr = size / horizon
            column = (math.log(horizon) - horizons[0]) / horizons[1]
            level = _look_up(table, (snr - LOWEST_SNR) / SNR_STEP, column) + max(snr, 0) ** 2 / 2
            if level > top:
                top, total = level, total * math.exp(top - level)
            if level < top - 40:
                continue
            weight = math.exp(level - top) * partners / (chance * its_chance)
            total += weight
            if u[3] * total < weight:  # leaves each draw picked in proportion to its weight
                pick = found[row]
                pick[1], pick[2], pick[3] = centre, math.atan2(y, x), math.atan2(z, flat)
                pick[4], pick[5], pick[6] = math.atan2(u[7], u[6]) / 2, face_on, snr
                pick[7], pick[8] = math.atan2(overlap.imag, overlap.real), horizon
        mean = total * joint[-1] / (draws * 4 * window * travel)
        found[row, 0] = top + math.log(mean) if mean > 0 else -np.inf
    return found
