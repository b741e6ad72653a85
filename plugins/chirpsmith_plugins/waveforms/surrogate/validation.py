"""A model against its approximant, on sources that it was not fitted to."""

import math
from functools import partial
from itertools import product
from typing import Any

import attrs
import numpy as np
import scipy.fft
from scipy.optimize import minimize_scalar

from chirpsmith.gw.filters import ramp
from chirpsmith.gw.psd import Psd
from chirpsmith.gw.simulation.noise import psd_choices
from chirpsmith.gw.sources import MPC_SECONDS, SOLAR_MASS_SECONDS, Table, draw_masses
from chirpsmith.gw.strain import Floats
from chirpsmith.parallel import parallel_map
from chirpsmith_plugins.waveforms.surrogate import conventions, layout
from chirpsmith_plugins.waveforms.surrogate.evaluation import Evaluator
from chirpsmith_plugins.waveforms.surrogate.model import CURVES, DESIGN_HZ, Extent, Model
from chirpsmith_plugins.waveforms.surrogate.targets import Complexes, Signal, Teacher
from chirpsmith_plugins.waveforms.surrogate.uncertainty import COVERAGE, error_bands

HIGHEST_HZ = 1024.0
BAND_POINTS = np.geomspace(DESIGN_HZ, HIGHEST_HZ, 33)[1:]
"""Where the error bands are tested, as far as the signal is `_AUDIBLE`."""
_AUDIBLE = 0.01  # of the largest amplitude times frequency
_NAMES = ("mass1", "mass2", "spin1z", "spin2z")


def design_psd() -> Psd:
    """Advanced LIGO's, zero-detuned at high power."""
    return psd_choices("H1", 1, None)[0]


def fresh_sources(extent: Extent, count: int, rng: np.random.Generator) -> Table:
    """Log-uniform in both masses and uniform in both spins."""
    low, span = extent.lightest, extent.heaviest / extent.lightest
    masses = draw_masses(lambda n: low * span ** rng.random((2, n)), count, extent.max_mass_ratio)
    spins = rng.uniform(-extent.max_spin, extent.max_spin, (2, count))
    return masses | {"spin1z": spins[0], "spin2z": spins[1]}


def corner_sources(extent: Extent) -> Table:
    """Every extreme of the masses with every extreme of the spins."""
    low, high = extent.lightest, extent.heaviest
    ratio = min(extent.max_mass_ratio, high / low) * (1 - 1e-12)
    masses = ((low, low), (low * ratio, low), (high, high / ratio), (high, high))
    spins = product((-extent.max_spin, extent.max_spin), repeat=2)
    corners = np.array([(*pair, *spin) for pair, spin in product(masses, spins)])
    return dict(zip(_NAMES, corners.T, strict=True))


def _mismatch(
    ours: Complexes, theirs: Complexes, hertz: Floats, noise: Floats, mass: float
) -> float:
    """Maximised over phase, and over time within ten times the total `mass` in seconds."""
    norm = math.sqrt((abs(ours) ** 2 / noise).sum() * (abs(theirs) ** 2 / noise).sum())
    overlap, turn = ours.conj() * theirs / (noise * norm), 2j * np.pi * hertz * mass
    best = minimize_scalar(
        lambda lag: 1 - abs(overlap @ np.exp(turn * lag)), bounds=(-10, 10), options={"xatol": 1e-3}
    )
    return max(float(best.fun), 0.0)


def _waves(network: Evaluator, source: dict[str, float], signal: Signal, mass: float) -> Complexes:
    """The transforms of both waves, faded in over the surrogate's first cycle."""
    times = signal.times * mass
    (plus,), (cross,) = network.time_domain(source, times)
    start = times[(plus != 0).argmax()]
    fade = ramp(times, start, start + 1 / DESIGN_HZ)
    return scipy.fft.fft(np.array([plus + 1j * cross, signal.wave]) * fade)


def _compare(teacher: Teacher, model: Model, source: dict[str, float]) -> dict[str, Any]:
    mass = (source["mass1"] + source["mass2"]) * SOLAR_MASS_SECONDS
    shape = (source["mass1"] / source["mass2"], source["spin1z"], source["spin2z"])
    speed = (math.pi * mass * DESIGN_HZ) ** (1 / 3)
    signal = teacher.signal(shape, speed, mass / SOLAR_MASS_SECONDS)
    end = layout.frequency_nodes(*shape, model.extent.lowest, layout.WARPS)[0][-1]
    top = min(HIGHEST_HZ * mass, math.inf if teacher.rings_down else end)
    band = np.flatnonzero((signal.frequencies >= DESIGN_HZ * mass) & (signal.frequencies < top))
    hertz, truth = signal.frequencies[band] / mass, signal.spectrum[band] * mass**2 / MPC_SECONDS
    mismatch = partial(_mismatch, hertz=hertz, noise=design_psd().at(hertz), mass=mass)
    network, baseline = (Evaluator(model, DESIGN_HZ, hertz[0], kind) for kind in (True, False))
    spectrum = network.frequency_domain(source, hertz)[0][0]
    loudness = abs(truth) * hertz
    points = np.searchsorted(hertz, BAND_POINTS[: np.searchsorted(BAND_POINTS, hertz[-1])])
    points = points[(loudness[points] > _AUDIBLE * loudness.max()) & (spectrum[points] != 0)]
    ratio = truth[points] / spectrum[points]
    errors = abs(abs(ratio) - 1), abs(np.angle(ratio * spectrum[0] / truth[0]))
    at_20_hz = Evaluator(model, DESIGN_HZ, DESIGN_HZ)
    return {
        "network": mismatch(spectrum, truth),
        "chebyshev": mismatch(baseline.frequency_domain(source, hertz)[0][0], truth),
        "time_domain": mismatch(*_waves(network, source, signal, mass)[:, band])
        if teacher.rings_down
        else np.nan,
        "phase": conventions.phase_error(
            teacher, at_20_hz, source, conventions.probe(teacher, source)
        ),
        "in_bands": np.array(errors) / np.concatenate(error_bands(network, source, hertz[points])),
    }


def _comparisons(
    teacher: Teacher, model: Model, sources: Table, workers: int, task: str
) -> dict[str, Any]:
    found = parallel_map(
        partial(_compare, teacher, model), conventions.rows(sources), workers, task
    )
    return {name: np.hstack([each[name] for each in found]) for name in found[0]}


def calibrated(teacher: Teacher, model: Model, sources: Table, workers: int) -> Model:
    """With the Laplace noise scaled so that the bands have their coverage on these `sources`."""
    errors = _comparisons(teacher, model, sources, workers, "Calibrating the bands")["in_bands"]
    curves = dict(model.curves)
    for name, scale in zip(CURVES[:2], np.nanquantile(errors, COVERAGE, axis=1), strict=True):
        curves[name] = attrs.evolve(curves[name], scatter=curves[name].scatter * float(scale))
    return attrs.evolve(model, curves=curves)


def report(teacher: Teacher, model: Model, sources: Table, workers: int) -> dict[str, Any]:
    """Mismatches, the phase convention's error and the bands' coverage, corners included."""
    corners = corner_sources(model.extent)
    tried = {name: np.append(column, corners[name]) for name, column in sources.items()}
    found = _comparisons(teacher, model, tried, workers, "Validating")

    def summary(values: Floats) -> dict[str, float]:
        quantiles = np.quantile(values, [0.5, 0.99, 1]).tolist()
        return dict(zip(("median", "99%", "worst"), quantiles, strict=True))

    covered = (found["in_bands"] <= 1).mean(axis=1).tolist()
    return {
        "validation_sources": len(tried["mass1"]),
        "mismatch": summary(found["network"]),
        "mismatch_of_chebyshev": summary(found["chebyshev"]),
        "mismatch_in_time_domain": summary(found["time_domain"]) if teacher.rings_down else None,
        "phase_error_radians": summary(abs(found["phase"])),
        "amplitude_coverage": covered[0],
        "phase_coverage": covered[1],
    }
