"""The baseline that the networks are compared with: polynomials of limited total degree."""

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from chirpsmith.gw.strain import Floats

DEGREE = 12
_DEGREES = np.argwhere(np.indices((DEGREE + 1,) * 3).sum(axis=0) <= DEGREE).T


def polynomials(inputs: Floats) -> Floats:
    """Shaped (sources, terms), from inputs shaped (sources, 3)."""
    first, second, third = chebvander(inputs.T, DEGREE)
    return first[:, _DEGREES[0]] * second[:, _DEGREES[1]] * third[:, _DEGREES[2]]


def fit(inputs: Floats, targets: Floats) -> Floats:
    return np.linalg.lstsq(polynomials(inputs), targets)[0]
