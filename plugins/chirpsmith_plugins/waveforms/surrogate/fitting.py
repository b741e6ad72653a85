"""From an approximant's curves at the nodes to regressors of them."""

import numpy as np
from scipy.stats import qmc

from chirpsmith.gw.psd import Psd
from chirpsmith.gw.sources import SOLAR_MASS_SECONDS
from chirpsmith.gw.strain import Floats
from chirpsmith_plugins.waveforms.surrogate import chebyshev, layout, networks
from chirpsmith_plugins.waveforms.surrogate.model import DESIGN_HZ, Curve, Extent, hidden_units

_SCATTER_RANK = 32
_LEAST_WEIGHT = 1e-3  # of the mean, so that no node is left unfitted


def training_shapes(extent: Extent, count: int, seed: int) -> Floats:
    """Shaped (count, 3): ratio and spins, on Sobol points pushed towards the edges."""
    even = 2 * qmc.Sobol(3, rng=seed).random_base2(int(np.ceil(np.log2(count))))[:count] - 1
    pushed = 0.2 * even + 0.8 * np.sin(np.pi / 2 * even)
    pushed[:8] = 2 * np.argwhere(np.ones((2, 2, 2))) - 1
    ratio = extent.max_mass_ratio ** ((pushed[:, 0] + 1) / 2)
    return np.column_stack([ratio, extent.max_spin * pushed[:, 1:]])


def node_weights(shapes: Floats, curves: Floats, extent: Extent, psd: Psd) -> Floats:
    """Shaped (4, nodes): how much an error at each node adds to a typical source's mismatch."""
    ratio, spin1, spin2 = shapes.T[..., None]
    heaviest = extent.heaviest / ratio
    spread = np.random.default_rng(0).random(ratio.shape)
    mass = extent.lightest * (heaviest / extent.lightest) ** spread * (1 + ratio)
    weights = np.empty((4, layout.NODES))
    for place, amplitude, phase in ((layout.frequency_nodes, 0, 1), (layout.time_nodes, 3, 2)):
        nodes, scale, baseline = place(ratio, spin1, spin2, extent.lowest, layout.WARPS)
        widths = np.gradient(nodes, axis=1)
        angle = baseline + curves[:, phase] / layout.symmetric_ratio(ratio)
        frequency = np.gradient(angle, axis=1) / (2 * np.pi * widths) if amplitude else nodes
        hertz = frequency / (mass * SOLAR_MASS_SECONDS)
        gain = scale**2 * widths / psd.at(np.maximum(hertz, DESIGN_HZ)) * (hertz > 0.9 * DESIGN_HZ)
        gain /= (gain * curves[:, amplitude] ** 2).sum(axis=1, keepdims=True)
        weights[amplitude] = gain.mean(axis=0)
        weights[phase] = (gain * curves[:, amplitude] ** 2).mean(axis=0)
    return np.sqrt(weights + _LEAST_WEIGHT * np.median(weights, axis=1, keepdims=True))


def fit_curve(inputs: Floats, values: Floats, weights: Floats, network: networks.Fit) -> Curve:
    """Compress `values`, shaped (sources, nodes), and fit both regressors to what is left."""
    mean = values.mean(axis=0)
    weighted = (values - mean) * weights
    directions = np.linalg.svd(weighted, full_matrices=False)[2][: layout.RANK]
    targets, basis = weighted @ directions.T, directions / weights
    parts = network.run(inputs, targets)
    units = hidden_units(inputs, parts["first"], parts["second"])
    residuals = values - mean - (units @ parts["last"][:-1] + parts["last"][-1]) @ basis
    _, sizes, modes = np.linalg.svd(residuals * weights, full_matrices=False)
    scatter = (sizes[:, None] * modes / weights)[:_SCATTER_RANK] / len(values) ** 0.5
    if not network.name.startswith("spectrum"):  # only spectra have error bands
        scatter, parts["covariance"] = scatter[:0], parts["covariance"][:0]
    baseline = chebyshev.fit(inputs, targets).astype(np.float32)
    return Curve(mean, basis, chebyshev=baseline, scatter=scatter.astype(np.float32), **parts)
