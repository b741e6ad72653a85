"""MLGWSC-1's sources, drawn as the challenge draws them or as importance samples."""

import math
from collections.abc import Mapping
from typing import Self

import attrs
import numpy as np

from chirpsmith.errors import SettingsError
from chirpsmith.gw import detectors
from chirpsmith.gw.datasets import EDGE_SECONDS
from chirpsmith.gw.psd import Psd
from chirpsmith.gw.sources import (
    REFERENCE_CHIRP_MASS,
    SOLAR_MASS_SECONDS,
    Domain,
    Table,
    chirp_mass,
    draw_masses,
)
from chirpsmith.gw.strain import Floats

CHIRP_DISTANCE_MPC = (130.0, 350.0)
SNR_RANGE = (5.0, 100.0)
_LOUD_SHARE = 0.15
_LEAST_SPACING_SECONDS = 4.0
_POOL = 50_000


@attrs.frozen
class Population:
    masses: tuple[float, float]
    max_spin: float
    precessing: bool
    modes: tuple[int, ...]
    max_mass_ratio: float = math.inf

    def clipped(self, domain: Domain) -> Self:
        """The part that a waveform covers, with a notice if that is not all."""
        if self.precessing and not domain.precessing:
            raise SettingsError(
                "This waveform needs spins along the orbital axis, and those of sets 3 and 4 "
                "precess. Choose --dataset 1 or 2."
            )
        limits = self.masses, self.max_mass_ratio, self.max_spin
        masses, ratio, spin = domain.clip("injections", *limits)
        return attrs.evolve(self, masses=masses, max_mass_ratio=ratio, max_spin=spin)


POPULATIONS = {
    1: Population((10.0, 50.0), 0.0, precessing=False, modes=(22,)),
    2: Population((7.0, 50.0), 0.99, precessing=False, modes=(22,)),
    3: Population((7.0, 50.0), 0.99, precessing=True, modes=(22, 21, 33, 32, 44)),
}
POPULATIONS[4] = POPULATIONS[3]


def challenge_sources(
    rng: np.random.Generator, population: Population, start: int, end: int
) -> Table:
    """Sources 24 to 30 s apart, uniform in the volume of chirp distance."""
    gaps = rng.uniform(24, 30, (end - start) // 24 + 1)
    times = start + EDGE_SECONDS + np.cumsum(gaps) - 24
    times = times[times <= end - EDGE_SECONDS]
    count = len(times)
    sources = _placed(times, _masses(rng, population, count) | _orientations(rng, count))
    sources |= _spins(rng, population, count)
    nearest, furthest = CHIRP_DISTANCE_MPC
    sources["chirp_distance"] = np.cbrt(rng.uniform(nearest**3, furthest**3, count))
    return sources | {"distance": sources["chirp_distance"] * _distance_ratio(sources)}


def tilted_sources(
    rng: np.random.Generator,
    population: Population,
    start: int,
    end: int,
    psds: Mapping[str, Psd],
    spacing: float = 20.0,
) -> Table:
    """Sources at unpredictable times, favouring the masses and orientations seen furthest.

    They stand at a chirp distance of 1 Mpc, and `volume_weight` so far undoes only the tilt;
    `at_drawn_snr` completes them.
    """
    room = max(end - start - 2 * EDGE_SECONDS, 0)
    count = int(room / spacing)
    spacers = _LEAST_SPACING_SECONDS * np.arange(count)
    free = np.sort(rng.uniform(0, room - _LEAST_SPACING_SECONDS * count, count))
    masses, orientations = _masses(rng, population, _POOL), _orientations(rng, _POOL)
    masses, mass_weight = _resample(rng, masses, _mass_reach(masses, psds) ** 3, count)
    reach = _orientation_reach(orientations, psds)
    orientations, weight = _resample(rng, orientations, reach**3, count)
    sources = _placed(start + EDGE_SECONDS + free + spacers, masses | orientations)
    return {
        **sources,
        **_spins(rng, population, count),
        "distance": _distance_ratio(sources),
        "mass_weight": mass_weight,
        "volume_weight": mass_weight * weight,
    }


def at_drawn_snr(rng: np.random.Generator, sources: Table, snr_at_unit_distance: Floats) -> Table:
    """Move tilted sources to where their network SNR is a drawn one, and weigh them by volume."""
    low, high = SNR_RANGE
    count = len(snr_at_unit_distance)
    loud = np.exp(rng.uniform(np.log(low), np.log(high), count))
    typical = rng.uniform(high**-2, low**-2, count) ** -0.5
    snr = np.where(rng.random(count) < _LOUD_SHARE, loud, typical)
    density = _LOUD_SHARE / (snr * np.log(high / low))
    density += (1 - _LOUD_SHARE) * 2 * snr**-3 / (low**-2 - high**-2)
    chirp_distance = snr_at_unit_distance / snr
    volume_per_snr = 4 * np.pi * chirp_distance**3 / snr
    return sources | {
        "chirp_distance": chirp_distance,
        "distance": sources["distance"] * chirp_distance,
        "volume_weight": sources["volume_weight"] * volume_per_snr / density,
    }


def _masses(rng: np.random.Generator, population: Population, count: int) -> Table:
    low, high = population.masses
    return draw_masses(lambda n: rng.uniform(low, high, (2, n)), count, population.max_mass_ratio)


def _spins(rng: np.random.Generator, population: Population, count: int) -> Table:
    spins: Table = {}
    for body in "12":
        direction = rng.standard_normal((3, count))
        direction[:2] *= population.precessing
        size = rng.uniform(0, population.max_spin, count)
        vector = direction / np.linalg.norm(direction, axis=0) * size
        spins |= {f"spin{body}{axis}": part for axis, part in zip("xyz", vector, strict=True)}
    return spins


def _orientations(rng: np.random.Generator, count: int) -> Table:
    names = ("longitude", "polarization", "coa_phase")
    return {
        **dict(zip(names, rng.uniform(0, 2 * np.pi, (3, count)), strict=True)),
        "dec": np.arcsin(rng.uniform(-1, 1, count)),
        "inclination": np.arccos(rng.uniform(-1, 1, count)),
    }


def _placed(times: Floats, sources: Table) -> Table:
    ra = (sources.pop("longitude") + detectors.sidereal_angle(times)) % (2 * np.pi)
    return {"tc": np.asarray(times, np.float64), "ra": ra, **sources}


def _distance_ratio(sources: Table) -> Floats:
    return (chirp_mass(sources["mass1"], sources["mass2"]) / REFERENCE_CHIRP_MASS) ** (5 / 6)


def _inspiral_power(psd: Psd, until_hz: Floats | float) -> Floats:
    frequencies = np.arange(20.0, 1024.0)
    power = np.cumsum(frequencies ** (-7 / 3) / psd.at(frequencies))
    return np.asarray(np.interp(until_hz, frequencies, power))


def _mass_reach(masses: Table, psds: Mapping[str, Psd]) -> Floats:
    """Roughly how far each pair of masses is seen. Any guess is unbiased; a good one is precise."""
    merger_hz = 0.08 / ((masses["mass1"] + masses["mass2"]) * SOLAR_MASS_SECONDS)
    return np.sqrt(sum(_inspiral_power(psd, merger_hz) for psd in psds.values()))


def _orientation_reach(angles: Table, psds: Mapping[str, Psd]) -> Floats:
    face_on = np.cos(angles["inclination"])
    power = np.zeros(len(face_on))
    for name, psd in psds.items():
        sky = (angles[key] for key in ("longitude", "dec", "polarization"))
        plus, cross, _ = detectors.response(name, *sky)
        pattern = (plus * (1 + face_on**2) / 2) ** 2 + (cross * face_on) ** 2
        # The floor bounds the weights where precession and higher modes fill a blind spot.
        power += (pattern + 0.02) * _inspiral_power(psd, 300.0)
    return np.sqrt(power)


def _resample(
    rng: np.random.Generator, pool: Table, appeal: Floats, count: int
) -> tuple[Table, Floats]:
    rows = rng.choice(len(appeal), count, p=appeal / appeal.sum())
    return {name: column[rows] for name, column in pool.items()}, appeal.mean() / appeal[rows]
