"""The `pycbc` waveform plugin."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from attrs import field, frozen
from numpy.typing import ArrayLike, NDArray

from chirpsmith.config import doc, within
from chirpsmith.errors import SettingsError, unknown_name
from chirpsmith.gw.sources import Domain, blank_batch

_TIME_DOMAIN_RATE = 8192
# On an even grid LAL interpolates these between bands, and for about one source in a thousand that
# code writes past its arrays. Asking for a list of frequencies avoids it.
_MULTIBANDED = ("IMRPhenomXHM", "IMRPhenomXPHM", "IMRPhenomXO4")


@frozen
class PyCBCWaveform:
    """Any approximant of PyCBC, and so of LALSimulation."""

    approximant: str = field(default="IMRPhenomXPHM", metadata=doc("The waveform model."))
    f_lower: float = field(
        default=20.0, validator=within(1), metadata=doc("Where the waveform starts, in Hz.")
    )
    f_ref: float = field(
        default=20.0, validator=within(0), metadata=doc("Where spins and phase are given, in Hz.")
    )
    modes: tuple[int, ...] = field(
        default=(), metadata=doc("The (l, |m|) modes to keep, such as 22,33; by default all.")
    )

    def __attrs_post_init__(self) -> None:
        if self.approximant != "IMRPhenomXPHM":  # importing PyCBC takes seconds
            from pycbc import waveform

            known = {*waveform.fd_approximants(), *waveform.td_approximants()}
            if self.approximant not in known:
                raise unknown_name("approximant", self.approximant, known)

    @property
    def domain(self) -> Domain:
        import lalsimulation as sim

        try:
            code = sim.GetApproximantFromString(self.approximant)
            spins = sim.SimInspiralGetSpinSupportFromApproximant(code)
        except RuntimeError:  # a model of PyCBC's own
            return Domain(self.f_lower)
        aligned = spins in (sim.SIM_INSPIRAL_SPINLESS, sim.SIM_INSPIRAL_ALIGNEDSPIN)
        max_spin = 0.0 if spins == sim.SIM_INSPIRAL_SPINLESS else 1.0
        return Domain(self.f_lower, max_spin=max_spin, precessing=not aligned)

    def frequency_domain(
        self, parameters: Mapping[str, ArrayLike], frequencies: ArrayLike
    ) -> tuple[NDArray[np.complex128], NDArray[np.complex128]]:
        from pycbc.waveform import get_fd_waveform, get_fd_waveform_sequence

        grid = np.atleast_1d(np.asarray(frequencies, np.float64))
        band = np.flatnonzero(grid >= self.f_lower)
        step = (grid[-1] - grid[0]) / max(len(grid) - 1, 1)
        bins = np.rint(grid[band] / step).astype(int) if step > 0 else band
        even = step > 0 and np.allclose(bins * step, grid[band], rtol=1e-12, atol=0)
        even = even and not self.approximant.startswith(_MULTIBANDED)
        sources = list(self._sources(parameters))
        both = blank_batch(len(sources), 2 * len(grid)).view(np.complex128)
        for row, source in enumerate(sources if len(band) else []):
            if even:
                made = self._call(get_fd_waveform, source, delta_f=step, f_final=grid[-1] + step)
                for target, series in zip(both[:, row], made, strict=True):
                    reached = np.searchsorted(bins, len(series))
                    target[band[:reached]] = series.numpy()[bins[:reached]]
            else:
                order = band[np.argsort(grid[band])]
                made = self._call(get_fd_waveform_sequence, source, sample_points=grid[order])
                both[:, row, order] = [series.numpy() for series in made]
        return both[0], both[1]

    def time_domain(
        self, parameters: Mapping[str, ArrayLike], times: ArrayLike
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        from pycbc.waveform import get_td_waveform
        from scipy.interpolate import CubicSpline

        grid = np.atleast_1d(np.asarray(times, np.float64))
        sources = list(self._sources(parameters))
        both = blank_batch(len(sources), len(grid))
        for row, source in enumerate(sources):
            made = self._call(get_td_waveform, source, delta_t=1 / _TIME_DOMAIN_RATE)
            for target, series in zip(both[:, row], made, strict=True):
                known = series.sample_times.numpy()
                inside = (grid >= known[0]) & (grid <= known[-1])
                target[inside] = CubicSpline(known, series.numpy())(grid[inside])
        return both[0], both[1]

    def _sources(self, parameters: Mapping[str, ArrayLike]) -> Iterator[dict[str, float]]:
        table = self.domain.batch(parameters)
        for row in zip(*(column.tolist() for column in table.values()), strict=True):
            yield dict(zip(table, row, strict=True))

    def _call(self, generate: Callable[..., Any], source: Mapping[str, float], **grid: Any) -> Any:
        options = {"approximant": self.approximant, "f_lower": self.f_lower, "f_ref": self.f_ref}
        if self.modes:
            pairs = [divmod(mode, 10) for mode in self.modes]
            options["mode_array"] = [(ell, sign * m) for ell, m in pairs for sign in (1, -1)]
        try:
            return generate(**{**source, **options, **grid})
        except (RuntimeError, ValueError) as error:
            raise SettingsError(f"{self.approximant} cannot make {source}: {error}") from error
