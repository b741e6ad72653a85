"""The sources that a bank covers, and how common each is taken to be."""

import attrs
import numpy as np

from chirpsmith.gw.sources import Table
from chirpsmith.gw.strain import Floats


@attrs.frozen
class Population:
    """Isotropic spins, and detector-frame masses with density m1 ** slopes[0] * m2 ** slopes[1]."""

    masses: tuple[float, float]
    max_spin: float
    slopes: tuple[float, float]

    @property
    def lightest_chirp_mass(self) -> float:
        return self.masses[0] * 2**-0.2

    def draw(self, rng: np.random.Generator, count: int) -> Table:
        """Sources log-uniform in mass, which spreads them more evenly over a bank."""
        low, high = self.masses
        lighter, heavier = np.sort(low * (high / low) ** rng.random((2, count)), axis=0)
        spins = rng.uniform(0, self.max_spin, (2, count)) * rng.uniform(-1, 1, (2, count))
        return {"mass1": heavier, "mass2": lighter, "spin1z": spins[0], "spin2z": spins[1]}

    def importance(self, sources: Table) -> Floats:
        """The population's density over that of `draw`, up to a constant."""
        heavier, lighter = (sources[name] / self.masses[0] for name in ("mass1", "mass2"))
        return heavier ** (self.slopes[0] + 1) * lighter ** (self.slopes[1] + 1)


POPULATIONS = {
    # A Salpeter-like primary, and a preference for equal masses.
    "bbh": Population((5.0, 150.0), 0.99, slopes=(-4.3, 1.0)),
    "mlgwsc1": Population((7.0, 50.0), 0.99, slopes=(0.0, 0.0)),
}
