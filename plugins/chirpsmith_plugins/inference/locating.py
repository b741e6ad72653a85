"""Finding where the posterior lies: a scatter of templates over the prior, then annealing."""

import numpy as np
from scipy.optimize import brentq

from chirpsmith import hooks
from chirpsmith.gw.strain import Floats
from chirpsmith_plugins.inference import coordinates
from chirpsmith_plugins.inference.chains import advance
from chirpsmith_plugins.inference.target import Target, effective_size, resample

_SLOPE = -1.5  # light signals are long, so their templates must lie closer together
_TEMPLATES_AT_ONE_SOLAR_MASS = 130_000
_FEWEST_TEMPLATES, _MOST_TEMPLATES = 1500, 200_000
_PARTICLES, _STEPS, _MOST_STAGES = 128, 6, 40


def locate(target: Target) -> Floats:
    """Points that are spread about as the posterior is, shaped (particles, dimensions)."""
    prior, rng = target.likelihood.prior, target.rng
    low, high = np.array(prior.chirp_mass_range) ** _SLOPE
    count = min(
        _FEWEST_TEMPLATES + int(_TEMPLATES_AT_ONE_SOLAR_MASS * (low - high)), _MOST_TEMPLATES
    )
    points = coordinates.scatter(prior, count, target.dimensions, _SLOPE, rng)
    coldness = 0.0

    def tempered(at: Floats) -> Floats:
        """From the scatter's density to the posterior's, with the log of their ratio."""
        posterior, ratio = target(at)[:, :2].T
        inside = np.isfinite(posterior)
        ratio[inside] += coordinates.log_tilt(at[inside], _SLOPE)
        return np.column_stack([posterior - (1 - coldness) * ratio, ratio])

    ratios = tempered(points)[:, 1]
    for _ in range(_MOST_STAGES):
        hooks.progress("Finding the signal (%)", int(100 * coldness), 100)
        step = _cooling(ratios, 1 - coldness)
        coldness += step
        walked, rows = advance(
            tempered, points[resample(step * ratios, _PARTICLES, rng)], _STEPS, rng
        )
        points, ratios = walked[-1], rows[-1, :, 1]
        if coldness > 1 - 1e-9:
            break
    hooks.progress("Finding the signal (%)", 100, 100)
    return points


def _cooling(ratios: Floats, most: float) -> float:
    """The largest step in coldness that leaves half of the particles' worth."""

    def spare(step: float) -> float:
        return effective_size(step * ratios) - _PARTICLES / 2

    return most if spare(most) > 0 else float(brentq(spare, 0, most))
