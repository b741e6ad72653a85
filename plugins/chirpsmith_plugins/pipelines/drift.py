"""The slow drift of the noise's amplitude within a chunk."""

import attrs
import numpy as np
import scipy.ndimage

from chirpsmith.gw.conditioning import Whitened
from chirpsmith.gw.filters import Singles
from chirpsmith_plugins import toolkit

DRIFT_SECONDS = 40.0
_STEPS_A_SECOND = 4
_ORDINARY = (0.3, 2.0)  # of the median power; the rest are gates, glitches and signals


def drift(whitened: Whitened) -> Singles:
    """Shaped like the strain: the slowly changing amplitude of its noise, near 1.

    It is measured in the band that gives templates their SNR, since that is what drift biases.
    """
    size = whitened.rate // _STEPS_A_SECOND
    steps = toolkit.bandpass(whitened.strain, whitened.rate, 35, 170).reshape(2, -1, size)
    power = np.einsum("dsi,dsi->ds", steps, steps) / size
    typical = np.median(power, axis=1, keepdims=True)
    ordinary = (power > _ORDINARY[0] * typical) & (power < _ORDINARY[1] * typical)
    window = np.hanning(round(DRIFT_SECONDS * _STEPS_A_SECOND) + 1)
    total, weight = scipy.ndimage.correlate1d([power * ordinary, ordinary], window, mode="constant")
    # One step's worth of the expected level keeps a long gate from dividing by zero.
    return np.repeat(np.sqrt((total + 1) / (weight + 1)).astype(np.float32), size, axis=1)


def steadied(whitened: Whitened, noise: Whitened | None = None) -> Whitened:
    """The strain over its drift, or over that of `noise`, the same stretch without injections."""
    return attrs.evolve(whitened, strain=whitened.strain / drift(noise or whitened))
