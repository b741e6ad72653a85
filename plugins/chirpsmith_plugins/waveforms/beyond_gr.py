"""The `beyond-gr` waveform plugin."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal

import attrs
import numpy as np
import scipy.fft
from attrs import field, frozen
from numpy.typing import ArrayLike, NDArray

from chirpsmith.config import doc, within
from chirpsmith.gw.filters import ramp
from chirpsmith.gw.sources import (
    SOLAR_MASS_SECONDS,
    Domain,
    Table,
    blank_batch,
    chirp_mass,
    chirp_time,
)
from chirpsmith.gw.strain import Floats
from chirpsmith_plugins.waveforms.pycbc import PyCBCWaveform

TERMS = {
    **{"dchi0": (0, 1), "dchi1": (1, 0.8), "dchi2": (2, 4), "dchi3": (3, 36), "dchi4": (4, 20)},
    **{"dchi5l": (5, 200), "dchi6": (6, 400), "dchi6l": (6, 150), "dchi7": (7, 1000)},
}
"""Each deformation's power of the orbital speed, and a generous size for its part in the time to
merger. The constant term at 2.5PN is left out: it only turns the phase."""
_TIME_DOMAIN_RATE = 8192
_LEAD_IN = 0.85  # of f_lower, from where a waveform in time fades in


def _deformation(term: str) -> Any:
    return field(default=0.0, validator=within(-20, 20), metadata=doc(f"The {term}'s."))


@frozen
class BeyondGR(PyCBCWaveform):
    """An inspiral with each post-Newtonian phase coefficient multiplied by 1 + its `dchi`.

    General relativity has no 0.5PN term, so `dchi1` is that coefficient itself. A source's own
    `dchi` parameters take the place of the settings.
    """

    # LAL's other models ignore the deformations without a word, or let them move the merger.
    approximant: Literal["IMRPhenomXPHM", "IMRPhenomXAS", "IMRPhenomPv2"] = field(
        default="IMRPhenomXPHM", metadata=doc("The model that is deformed.")
    )
    dchi0: float = _deformation("Newtonian term")
    dchi1: float = _deformation("0.5PN term")
    dchi2: float = _deformation("1PN term")
    dchi3: float = _deformation("1.5PN term")
    dchi4: float = _deformation("2PN term")
    dchi5l: float = _deformation("2.5PN logarithmic term")
    dchi6: float = _deformation("3PN term")
    dchi6l: float = _deformation("3PN logarithmic term")
    dchi7: float = _deformation("3.5PN term")

    @property
    def domain(self) -> Domain:
        return attrs.evolve(super().domain, overhang=self._overhang)

    def time_domain(
        self, parameters: Mapping[str, ArrayLike], times: ArrayLike
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """From the spectrum, since LAL's own series has room for an undeformed inspiral alone."""
        from scipy.interpolate import CubicSpline

        grid, table = np.atleast_1d(np.asarray(times, np.float64)), self.domain.batch(parameters)
        wider = attrs.evolve(self, f_lower=_LEAD_IN * self.f_lower)
        both = blank_batch(len(table["mass1"]), len(grid))
        for row, overhang in enumerate(wider._overhang(table)):
            one = {name: column[row] for name, column in table.items()}
            inspiral = chirp_time(float(chirp_mass(one["mass1"], one["mass2"])), wider.f_lower)
            start, seconds = -1.2 * inspiral - 2 - overhang, 1.2 * inspiral + 3 + 2 * overhang
            count = scipy.fft.next_fast_len(round(seconds * _TIME_DOMAIN_RATE / 2)) * 2
            f = scipy.fft.rfftfreq(count, 1 / _TIME_DOMAIN_RATE)
            shaping = ramp(f, wider.f_lower, self.f_lower) * np.exp(2j * np.pi * f * start)
            waves = scipy.fft.irfft(np.concatenate(wider.frequency_domain(one, f)) * shaping)
            known = start + np.arange(count) / _TIME_DOMAIN_RATE
            inside = (grid >= known[0]) & (grid <= known[-1])
            both[:, row, inside] = CubicSpline(known, waves, 1)(grid[inside]) * _TIME_DOMAIN_RATE
        return both[0], both[1]

    def _overhang(self, sources: Table) -> Floats:
        masses = sources["mass1"], sources["mass2"]
        speed = np.cbrt(np.pi * np.add(*masses) * SOLAR_MASS_SECONDS * self.f_lower)
        sizes = {name: np.abs(sources.get(name, getattr(self, name))) for name in TERMS}
        share = sum(sizes[name] * size * speed**power for name, (power, size) in TERMS.items())
        return share * chirp_time(1.0, self.f_lower) * chirp_mass(*masses) ** (-5 / 3)

    def _sources(self, parameters: Mapping[str, ArrayLike]) -> Iterator[dict[str, float]]:
        return super()._sources({**{name: getattr(self, name) for name in TERMS}, **parameters})
