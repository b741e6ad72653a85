"""Waveforms against the data, compiled."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chirpsmith.gw.compiling import jitable, kernel
from chirpsmith.gw.strain import Floats


@jitable
def _turn(start: float, step: float, cosines: Floats, sines: Floats) -> None:
    """Evenly rising angles: each run is all before it, turned on by their span."""
    cosines[0], sines[0], done = math.cos(start), math.sin(start), 1
    while done < len(cosines):
        cosine, sine = math.cos(step * done), math.sin(step * done)
        real, imaginary = cosines[done:], sines[done:]
        for i in range(min(done, len(real))):
            real[i] = cosines[i] * cosine - sines[i] * sine
            imaginary[i] = sines[i] * cosine + cosines[i] * sine
        done *= 2


@kernel("f8[::1](c16[:,::1], c16[:,::1], f8[:,:,::1], f8[:,:,::1], f8[:,::1], f8, f8)")
def log_ratios(
    plus: NDArray[Any],
    cross: NDArray[Any],
    responses: Floats,
    data: Floats,
    weights: Floats,
    first: float,
    step: float,
) -> Floats:
    """Each source's log likelihood ratio, over frequencies from `first` Hz, `step` apart.

    `responses` is (detectors, sources, 3): the antenna factors and the arrival time. `data` is
    (detectors, 2, frequencies): the real and imaginary parts of the strain times `weights`.
    """
    ratios, bins = np.zeros(len(plus)), plus.shape[1]
    cosines, sines = np.empty(bins), np.empty(bins)
    for row in range(len(plus)):
        p, c = plus[row].view(np.float64), cross[row].view(np.float64)
        for site in range(len(data)):
            f_plus, f_cross, time = responses[site, row]
            _turn(2 * np.pi * time * first, 2 * np.pi * time * step, cosines, sines)
            real, imaginary, weight, total = data[site, 0], data[site, 1], weights[site], 0.0
            for i in range(bins):
                x = f_plus * p[2 * i] + f_cross * c[2 * i]
                y = f_plus * p[2 * i + 1] + f_cross * c[2 * i + 1]
                total += real[i] * (x * cosines[i] + y * sines[i])
                total += imaginary[i] * (y * cosines[i] - x * sines[i])
                total -= 0.5 * (weight[i] * x * x + weight[i] * y * y)
            ratios[row] += total
    return ratios


@kernel("void(c16[:, ::1], c16[:, ::1], f8[:, ::1], i8, c8[:, :, ::1], f8[:, :, ::1])")
def correlate(
    spectra: NDArray[Any],
    data: NDArray[Any],
    weights: Floats,
    first_bin: int,
    products: NDArray[Any],
    grams: Floats,
) -> None:
    """For each detector: the data times each basis's conjugate, and the bases' inner products."""
    for site in range(len(data)):
        strain, weight = data[site], weights[site]
        for basis in range(len(spectra)):
            own, target = spectra[basis], products[site, basis, first_bin:]
            for i in range(len(own)):
                target[i] = strain[i] * own[i].conjugate()
            for second in range(basis + 1):
                other, total = spectra[second], 0.0
                for i in range(len(own)):
                    total += weight[i] * (own[i].real * other[i].real + own[i].imag * other[i].imag)
                grams[site, basis, second] = grams[site, second, basis] = total
