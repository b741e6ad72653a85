"""The sources that a bank covers, and how common each is taken to be."""

import math
from typing import Self

import attrs
import numpy as np

from chirpsmith.gw.sources import Domain, Table, draw_masses
from chirpsmith.gw.strain import Floats


@attrs.frozen
class Population:
    """Isotropic spins, and detector-frame masses with density m1 ** slopes[0] * m2 ** slopes[1]."""

    masses: tuple[float, float]
    max_spin: float
    slopes: tuple[float, float]
    max_mass_ratio: float = math.inf

    @property
    def lightest_chirp_mass(self) -> float:
        return self.masses[0] * 2**-0.2

    def clipped(self, domain: Domain) -> Self:
        """The part that a waveform covers, with a notice if that is not all."""
        masses, ratio, spin = domain.clip("bank", self.masses, self.max_mass_ratio, self.max_spin)
        return attrs.evolve(self, masses=masses, max_mass_ratio=ratio, max_spin=spin)

    def draw(self, rng: np.random.Generator, count: int) -> Table:
        """Sources log-uniform in mass, which spreads them more evenly over a bank."""
        low, high = self.masses
        masses = draw_masses(
            lambda n: low * (high / low) ** rng.random((2, n)), count, self.max_mass_ratio
        )
        spins = rng.uniform(0, self.max_spin, (2, count)) * rng.uniform(-1, 1, (2, count))
        return masses | {"spin1z": spins[0], "spin2z": spins[1]}

    def importance(self, sources: Table) -> Floats:
        """The population's density over that of `draw`, up to a constant."""
        heavier, lighter = (sources[name] / self.masses[0] for name in ("mass1", "mass2"))
        return heavier ** (self.slopes[0] + 1) * lighter ** (self.slopes[1] + 1)


POPULATIONS = {
    # A Salpeter-like primary, and a preference for equal masses.
    "bbh": Population((5.0, 150.0), 0.99, slopes=(-4.3, 1.0)),
    "mlgwsc1": Population((7.0, 50.0), 0.99, slopes=(0.0, 0.0)),
}
