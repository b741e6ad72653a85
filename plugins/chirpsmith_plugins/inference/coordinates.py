"""The coordinates that samplers move in, and the prior's density there.

A point is (log chirp mass, lighter over heavier mass, effective spin, the lighter body's spin).
For a waveform with higher modes, the inclination's cosine and the phase follow.
"""

import numpy as np

from chirpsmith.gw.sources import Table
from chirpsmith.gw.strain import Floats
from chirpsmith_plugins.inference.prior import Prior

NAMES = ("chirp_mass", "mass_ratio", "chi_eff", "spin2z", "inclination", "coa_phase")
INTRINSIC = 4


def sources_at(points: Floats) -> Table:
    """The waveform's parameters, for points shaped (count, 4 or 6)."""
    log_chirp_mass, q, effective, spin2, *angles = points.T
    mass1 = np.exp(log_chirp_mass) * (1 + q) ** 0.2 / q**0.6
    table = {"mass1": mass1, "mass2": q * mass1}
    table |= {"spin1z": (1 + q) * effective - q * spin2, "spin2z": spin2}
    if angles:
        table |= {"inclination": np.arccos(angles[0]), "coa_phase": angles[1]}
    return table


def log_prior(prior: Prior, points: Floats) -> Floats:
    """Up to a constant, and minus infinity outside."""
    with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
        table, (low, high) = sources_at(points), np.log(prior.chirp_mass_range)
        mass1, mass2 = table["mass1"], table["mass2"]
        spins = np.abs([table["spin1z"], table["spin2z"]]) / prior.max_spin
        inside = (mass2 >= prior.masses[0]) & (mass2 <= mass1) & (mass1 <= prior.masses[1])
        inside &= (mass1 <= prior.max_mass_ratio * mass2) & (spins < 1).all(axis=0)
        inside &= (points[:, 0] >= low) & (points[:, 0] <= high)
        if points.shape[1] > INTRINSIC:
            inside &= (abs(points[:, 4]) <= 1) & (abs(points[:, 5] - np.pi) <= np.pi)
        density = np.log(mass1**2 * (1 + points[:, 1]))
        if prior.spins == "isotropic":
            density += np.log(-np.log(np.maximum(spins, 1e-300))).sum(axis=0)
    return np.where(inside, density, -np.inf)


def log_tilt(points: Floats, slope: float) -> Floats:
    """The log of the prior's density over that of `scatter`, up to a constant."""
    return 2 * np.log(sources_at(points)["mass1"]) - slope * points[:, 0]


def scatter(
    prior: Prior, count: int, dimensions: int, slope: float, rng: np.random.Generator
) -> Floats:
    """Points of the prior, but even in mass ratio and as chirp mass ** `slope` in its log."""
    ends, points = np.array(prior.chirp_mass_range) ** slope, np.empty((0, dimensions))
    while len(points) < count:
        size = max(count, 10_000)
        spins = rng.uniform(-prior.max_spin, prior.max_spin, (2, size))
        if prior.spins == "isotropic":
            spins *= rng.random((2, size))
        q = rng.uniform(max(1 / prior.max_mass_ratio, prior.masses[0] / prior.masses[1]), 1, size)
        masses = np.log(rng.uniform(ends.min(), ends.max(), size)) / slope
        angles = rng.uniform(-1, 1, size), rng.uniform(0, 2 * np.pi, size)
        drawn = np.column_stack([masses, q, (spins[0] + q * spins[1]) / (1 + q), spins[1], *angles])
        drawn = drawn[:, :dimensions]
        points = np.vstack([points, drawn[np.isfinite(log_prior(prior, drawn))]])
    return points[:count]


def draw(prior: Prior, count: int, dimensions: int, rng: np.random.Generator) -> Floats:
    """Independent points of the prior."""
    lightest = np.log(prior.chirp_mass_range[0])
    lopsided = np.array([[lightest, 1 / prior.max_mass_ratio, 0, 0]])
    ceiling, points = log_tilt(lopsided, 2)[0], np.empty((0, dimensions))
    while len(points) < count:
        drawn = scatter(prior, 4 * count, dimensions, 2, rng)
        kept = np.log(rng.random(len(drawn))) < log_tilt(drawn, 2) - ceiling
        points = np.vstack([points, drawn[kept]])
    return points[:count]
