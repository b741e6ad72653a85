"""Compact binaries, as tables of parameters under PyCBC's names. Masses are in solar masses."""

import os
from collections.abc import Callable, Mapping, Sequence
from difflib import get_close_matches
from functools import lru_cache

import attrs
import numpy as np
from numpy.typing import ArrayLike, NDArray

from chirpsmith import hooks
from chirpsmith.errors import SettingsError
from chirpsmith.gw.strain import Floats

Table = dict[str, Floats]

SOLAR_MASS_SECONDS = 4.925490947641267e-06
MPC_SECONDS = 1.02927125054339e14
REFERENCE_CHIRP_MASS = 1.4 * 2**-0.2
"""That of two 1.4 solar-mass stars, for which chirp distance equals distance."""
_MEMORY_BYTES = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
_SPINS = [f"spin{body}{axis}" for body in "12" for axis in "xyz"]
_NAMES = ("mass1", "mass2", *_SPINS, "distance", "inclination", "coa_phase")
_BILBY_NAMES = {"luminosity_distance": "distance", "phase": "coa_phase"}
_BILBY_NAMES |= dict.fromkeys(("theta_jn", "iota"), "inclination")
_BILBY_NAMES |= {f"{name}_{body}": f"spin{body}z" for name in ("a", "chi") for body in "12"}


@lru_cache(maxsize=64)
def refuse_misnamed(names: tuple[str, ...]) -> None:
    """A table may hold any other columns, but not one that was meant to replace a default."""
    absent = [name for name in _NAMES if name not in names]
    for name in (name for name in names if name not in _NAMES):
        plain = _BILBY_NAMES.get(name, name.lower())
        if meant := get_close_matches(plain, absent, n=1, cutoff=0.85):
            raise SettingsError(f"Sources go by PyCBC's names: {meant[0]!r}, not {name!r}.")


def blank_batch(sources: int, samples: int) -> NDArray[np.float64]:
    """Zeros shaped (2, sources, samples), unless filling them would get the process killed."""
    if (size := 16 * sources * samples) > _MEMORY_BYTES:
        raise SettingsError(
            f"{sources:,} waveforms on that grid take {size / 1e9:,.0f} GB, and this machine has "
            f"{_MEMORY_BYTES / 1e9:.0f}. Ask for fewer at a time."
        )
    return np.zeros((2, sources, samples))


def chirp_mass(mass1: Floats, mass2: Floats) -> Floats:
    return (mass1 * mass2) ** 0.6 / (mass1 + mass2) ** 0.2


def chirp_time(chirp_mass: float, frequency: float) -> float:
    """Seconds from `frequency` Hz to the merger, to leading order."""
    mass = chirp_mass * SOLAR_MASS_SECONDS
    return float(5 / 256 * mass ** (-5 / 3) * (np.pi * frequency) ** (-8 / 3))


def draw_masses(draw: Callable[[int], Floats], count: int, max_ratio: float) -> Table:
    """Heavier first, from `draw(n)` shaped (2, n). Pairs beyond `max_ratio` are drawn again."""
    lighter, heavier = masses = np.sort(draw(count), axis=0)
    while (lopsided := heavier > max_ratio * lighter).any():
        masses[:, lopsided] = np.sort(draw(int(lopsided.sum())), axis=0)
    return {"mass1": heavier, "mass2": lighter}


@attrs.frozen
class Domain:
    """The sources that a waveform generator covers, from `f_lower` Hz up."""

    f_lower: float
    mass: tuple[float, float] = (0.1, 1000.0)
    max_mass_ratio: float = 1000.0
    max_spin: float = 1.0
    precessing: bool = True
    overhang: Callable[[Table], Floats] | None = attrs.field(default=None, eq=False, repr=False)
    """The seconds by which each signal may outlast general relativity's, at either end."""

    def clip(
        self, what: str, masses: Sequence[float], max_mass_ratio: float, max_spin: float
    ) -> tuple[tuple[float, float], float, float]:
        """The part of these limits that lies inside, with a notice if `what` loses any."""
        low, high = max(masses[0], self.mass[0]), min(masses[1], self.mass[1])
        if not low < high:
            raise SettingsError(
                f"The waveform covers masses from {self.mass[0]:g} to {self.mass[1]:g}, and so "
                f"none of the {what}, from {masses[0]:g} to {masses[1]:g}."
            )
        ratio, spin = min(max_mass_ratio, self.max_mass_ratio), min(max_spin, self.max_spin)
        cuts = {
            f"masses from {low:g} to {high:g}": (low, high) != tuple(masses),
            f"mass ratios up to {ratio:g}": ratio < min(max_mass_ratio, high / low),
            f"spins up to {spin:g}": spin < max_spin,
        }
        if made := [limit for limit, cut in cuts.items() if cut]:
            hooks.notice(f"The waveform limits the {what} to {' and '.join(made)}.")
        return (low, high), ratio, spin

    def batch(self, parameters: Mapping[str, ArrayLike]) -> Table:
        """Equally long columns, with zero for spins not given. Refuses sources outside."""
        refuse_misnamed(tuple(parameters))
        if missing := {"mass1", "mass2"} - set(parameters):
            raise SettingsError(f"A source needs {' and '.join(sorted(missing))}.")
        given = dict.fromkeys(_SPINS, 0.0) | dict(parameters)
        try:
            columns = np.broadcast_arrays(*(np.asarray(v, float).ravel() for v in given.values()))
        except ValueError as error:
            raise SettingsError(f"Parameters must be equally long numbers: {error}") from error
        table = dict(zip(given, columns, strict=True))
        masses = np.stack([table["mass1"], table["mass2"]])
        spins = np.array([[table[f"spin{body}{axis}"] for axis in "xyz"] for body in "12"])
        low, high = self.mass
        rules = {
            "finite parameters": np.isfinite(columns),
            "a positive distance": table.get("distance", np.ones(1)) > 0,
            f"masses from {low:g} to {high:g}": (masses >= low) & (masses <= high),
            f"a mass ratio up to {self.max_mass_ratio:g}": (
                masses.max(axis=0) <= self.max_mass_ratio * masses.min(axis=0)
            ),
            f"spins up to {self.max_spin:g}": np.linalg.norm(spins, axis=1) <= self.max_spin,
            "spins along the orbital axis": self.precessing | (spins[:, :2] == 0),
        }
        for rule, holds in rules.items():
            if not holds.all():
                raise SettingsError(f"This waveform needs {rule}, and some sources break that.")
        return table
