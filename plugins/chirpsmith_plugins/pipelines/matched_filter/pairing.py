"""Pairing one detector's triggers with the other's SNR series, in every time slide.

The quieter detector has no threshold: its series is looked up wherever the signal could be.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chirpsmith.gw.compiling import kernel
from chirpsmith.gw.filters import Complexes, Singles
from chirpsmith.gw.strain import Floats
from chirpsmith_plugins.pipelines.matched_filter.blocks import SERIES_RATE
from chirpsmith_plugins.pipelines.matched_filter.series import PAD
from chirpsmith_plugins.pipelines.matched_filter.sky import FINE_RATE, PHASES, SHARES

FACTOR = FINE_RATE // SERIES_RATE
_TAPS = 16
_SEARCH = 10  # fine samples on each side of a first-pass trigger, in which its peak lies
_SPREAD = 6  # and on each side of that peak, over which time is summed
_NEGLIGIBLE_NATS = 5.0


def _interpolation_taps() -> Complexes:
    """Shaped (FACTOR, taps): a windowed sinc for a band centred on 250 Hz."""
    lags = np.arange(FACTOR)[:, None] / FACTOR - np.arange(1 - _TAPS // 2, _TAPS // 2 + 1)
    window = np.i0(2.5 * np.sqrt(1 - (2 * lags / _TAPS) ** 2)) / np.i0(2.5)
    taps = np.sinc(lags) * window * np.exp(2j * np.pi * 250 * lags / SERIES_RATE)
    return taps.astype(np.complex64)


INTERPOLATION = _interpolation_taps()


@kernel("void(c8[::1], c8[:, ::1], i8, c8[::1])")
def interpolate(series: Complexes, taps: Complexes, first: int, fine: Complexes) -> None:
    """Fill `fine` with the series at `FINE_RATE`, from fine sample `first` on."""
    for index in range(len(fine)):
        coarse, phase = divmod(first + index, FACTOR)
        near, weights = series[PAD + coarse + 1 - _TAPS // 2 :], taps[phase]
        real = imaginary = np.float32(0)
        for i in range(_TAPS):
            value = near[i] * weights[i]
            real += value.real
            imaginary += value.imag
        fine[index] = complex(real, imaginary)


@kernel("f4(c8)")
def _power(value: Any) -> Any:
    return value.real * value.real + value.imag * value.imag


@kernel("f8(c8)")
def _turns(value: Any) -> float:
    return math.atan2(value.imag, value.real) / (2 * math.pi)


@kernel("Tuple((i8, i8, f8))(c8[::1], c8[::1], f4[:, :, ::1], i8)")
def _marginalise(
    ours: Complexes, theirs: Complexes, density: Singles, anchor: int
) -> tuple[int, int, float]:
    """The loudest pair of samples, and the log of the sum over all pairs relative to it."""
    delays = len(density)
    their_power = np.empty(len(theirs), np.float32)
    for j in range(len(theirs)):
        their_power[j] = _power(theirs[j])
    loudest, best_i, best_j = -1.0, 0, 0
    for i in range(len(ours)):
        our_power = _power(ours[i])
        for j in range(i, i + delays):
            if our_power + their_power[j] > loudest:
                loudest, best_i, best_j = our_power + their_power[j], i, j
    their_turn, total = np.full(len(theirs), 9.0), 1e-9
    for i in range(len(ours)):
        our_power, our_turn = _power(ours[i]), _turns(ours[i])
        for j in range(i, i + delays):
            both = our_power + their_power[j]
            if both > loudest - 2 * _NEGLIGIBLE_NATS:
                if their_turn[j] == 9.0:  # not needed until now
                    their_turn[j] = _turns(theirs[j])
                delay, share, turn = j - i, their_power[j] / (both + 1e-9), their_turn[j] - our_turn
                if anchor == 1:
                    delay, share, turn = delays - 1 - delay, 1 - share, -turn
                row = min(int(share * SHARES), SHARES - 1)
                column = int((turn + 2) * PHASES) % PHASES
                total += math.exp(np.float32((both - loudest) / 2)) * density[delay, row, column]
    return best_i, best_j, np.log(total / len(ours))


@kernel(
    "Tuple((i8[:, ::1], c8[:, ::1], f8[::1]))"
    "(c8[:, ::1], i8, f8[::1], i8[::1], f8, f4[:, :, ::1], c8[:, ::1])"
)
def pair(
    series: Complexes,
    anchor: int,
    times: Floats,
    shifts: NDArray[np.int64],
    least_power: float,
    density: Singles,
    taps: Complexes,
) -> tuple[NDArray[np.int64], Complexes, Floats]:
    """Coincidences of the `anchor` detector's triggers whose squared SNR passes `least_power`.

    `shifts` says how many samples later the second detector's data is taken in each slide, round
    the chunk's end. Each row has (slide, first's fine sample, second's), two SNRs, and the log of
    how much likelier a signal makes its delay, phase and amplitude ratio.
    """
    length, reach = series.shape[1] - 2 * PAD, len(density) // 2
    places = np.empty((len(times) * len(shifts), 3), np.int64)
    snrs, consistency = np.empty((len(places), 2), np.complex64), np.empty(len(places))
    search, ours = np.empty(2 * _SEARCH + 1, np.complex64), np.empty(2 * _SPREAD + 1, np.complex64)
    theirs, other, count = np.empty(len(ours) + 2 * reach, np.complex64), series[1 - anchor], 0
    for time in times:
        start = int(time * FINE_RATE) - _SEARCH
        interpolate(series[anchor], taps, start, search)
        peak = start + int(np.abs(search).argmax())
        interpolate(series[anchor], taps, peak - _SPREAD, ours)
        lacking = least_power - _power(ours[_SPREAD])
        for slide in range(len(shifts)):
            there = (peak + FACTOR * shifts[slide] * (1 - 2 * anchor)) % (FACTOR * length)
            near, loudest = other[PAD + (there - reach) // FACTOR :], np.float32(0)
            for i in range(2 * reach // FACTOR + 2):
                loudest = max(loudest, _power(near[i]))
            if loudest < 0.9 * lacking:
                continue
            interpolate(other, taps, there - reach - _SPREAD, theirs)
            i, j, consistency[count] = _marginalise(ours, theirs, density, anchor)
            if _power(ours[i]) + _power(theirs[j]) > least_power:
                places[count, 0], places[count, 1 + anchor] = slide, peak - _SPREAD + i
                places[count, 2 - anchor] = there - reach - _SPREAD + j
                snrs[count, anchor], snrs[count, 1 - anchor] = ours[i], theirs[j]
                count += 1
    return places[:count].copy(), snrs[:count].copy(), consistency[:count].copy()
