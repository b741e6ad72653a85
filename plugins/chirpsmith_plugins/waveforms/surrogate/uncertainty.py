"""Last-layer Laplace bands on a spectrum's amplitude and phase."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from chirpsmith.gw.sources import SOLAR_MASS_SECONDS
from chirpsmith.gw.strain import Floats
from chirpsmith_plugins.waveforms.surrogate import layout
from chirpsmith_plugins.waveforms.surrogate.evaluation import Evaluator, shapes
from chirpsmith_plugins.waveforms.surrogate.model import CURVES, Curve, hidden_units

COVERAGE = 0.9
_SIGMAS = 1.6448536  # the normal distribution's, for that coverage


def _predict(curve: Curve, inputs: Floats) -> tuple[Floats, Floats]:
    """The curve at the nodes, and each source's predictive sigma in units of the noise."""
    units = np.pad(
        hidden_units(inputs, curve.first, curve.second), [(0, 0), (0, 1)], constant_values=1
    )
    leverage = np.maximum(((units @ curve.covariance) * units).sum(axis=1), 0)
    return curve.mean + units @ curve.last @ curve.basis, np.sqrt(1 + leverage)


def error_bands(
    evaluator: Evaluator, parameters: Mapping[str, ArrayLike], frequencies: ArrayLike
) -> tuple[Floats, Floats]:
    """See `Surrogate.error_bands`."""
    sources, model = evaluator.sources(parameters), evaluator.model
    grid, shape = np.asarray(frequencies, np.float64).ravel(), shapes(sources)
    amplitude, phase = (model.curves[name] for name in CURVES[:2])
    inputs = model.extent.inputs(*shape)
    (sizes, amplitude_sigma), (_, phase_sigma) = (
        _predict(amplitude, inputs),
        _predict(phase, inputs),
    )
    phase_sigma /= layout.symmetric_ratio(shape[0])
    ratio, spin1, spin2 = (column[:, None] for column in shape)
    nodes = layout.frequency_nodes(ratio, spin1, spin2, model.extent.lowest, layout.WARPS)[0]
    nodes /= (sources[0] + sources[1])[:, None] * SOLAR_MASS_SECONDS
    amplitude_noise = np.linalg.norm(amplitude.scatter, axis=0)
    bands = np.empty((2, len(nodes), len(grid)))
    for row, hertz in enumerate(nodes):
        at_reference = [np.interp(evaluator.reference, hertz, mode) for mode in phase.scatter]
        gained = np.array([np.interp(grid, hertz, mode) for mode in phase.scatter]).T - at_reference
        size = np.abs(np.interp(grid, hertz, sizes[row]))
        bands[0, row] = amplitude_sigma[row] * np.interp(grid, hertz, amplitude_noise) / size
        bands[1, row] = phase_sigma[row] * np.linalg.norm(gained, axis=1)
        bands[:, row, (grid < evaluator.domain.f_lower) | (grid >= hertz[-1])] = np.nan
    return _SIGMAS * bands[0], _SIGMAS * bands[1]
