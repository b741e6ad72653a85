"""The `prior` section of the settings."""

import math
from typing import Any, Literal, Self

import attrs
from attrs import field, frozen

from chirpsmith.config import doc, within
from chirpsmith.errors import SettingsError
from chirpsmith.gw.sources import Domain


def rising_pair(_: Any, setting: Any, value: tuple[float, ...]) -> None:
    optional = not value and not setting.default
    if not (optional or (len(value) == 2 and 0 < value[0] < value[1])):
        raise ValueError(f"{setting.name} must be two rising positive values, such as 10,80")


@frozen
class Prior:
    """Uniform in detector-frame component masses, volume, orientation, sky and time."""

    masses: tuple[float, ...] = field(
        default=(5.0, 150.0),
        validator=rising_pair,
        metadata=doc("The lightest and heaviest component, in the detector frame."),
    )
    chirp_mass: tuple[float, ...] = field(
        default=(), validator=rising_pair, metadata=doc("Further limits on the chirp mass.")
    )
    max_mass_ratio: float = field(
        default=8.0, validator=within(1.1, 100), metadata=doc("Heavier over lighter.")
    )
    max_spin: float = field(
        default=0.9, validator=within(0.01, 0.999), metadata=doc("The largest spin.")
    )
    spins: Literal["isotropic", "uniform"] = field(
        default="isotropic",
        metadata=doc("The aligned part of an isotropic spin of uniform size, or uniform itself."),
    )
    distance: tuple[float, ...] = field(
        default=(10.0, 10_000.0),
        validator=rising_pair,
        metadata=doc("The nearest and furthest luminosity distance, in Mpc."),
    )
    time_window: float = field(
        default=0.1,
        validator=within(0.01, 0.5),
        metadata=doc("How far the merger may be from --gps, in seconds."),
    )

    def __attrs_post_init__(self) -> None:
        low, high = self.chirp_mass_range
        if not low < high:
            raise ValueError(f"chirp_mass leaves no source with masses in {self.masses}")

    @property
    def chirp_mass_range(self) -> tuple[float, float]:
        low, high = self.chirp_mass or (0, math.inf)
        return max(low, self.masses[0] * 2**-0.2), min(high, self.masses[1] * 2**-0.2)

    def narrowed(self, chirp_mass: tuple[float, ...]) -> Self:
        low, high = self.chirp_mass_range
        return self._with(chirp_mass=(max(low, chirp_mass[0]), min(high, chirp_mass[1])))

    def clipped(self, domain: Domain) -> Self:
        """The part that a waveform covers, with a notice if that is not all."""
        masses, ratio, spin = domain.clip("prior", self.masses, self.max_mass_ratio, self.max_spin)
        return self._with(masses=masses, max_mass_ratio=ratio, max_spin=spin)

    def _with(self, **limits: Any) -> Self:
        try:
            return attrs.evolve(self, **limits)
        except ValueError as error:
            raise SettingsError(f"Nothing is left of the prior within {limits}.") from error
