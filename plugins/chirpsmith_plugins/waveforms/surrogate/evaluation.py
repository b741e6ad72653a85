"""A model's arrays as the kernels want them, behind the waveform protocol."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from chirpsmith.errors import SettingsError
from chirpsmith.gw.sources import blank_batch, refuse_misnamed
from chirpsmith.gw.strain import Floats
from chirpsmith_plugins.waveforms.surrogate import chebyshev, kernels, synthesis
from chirpsmith_plugins.waveforms.surrogate.kernels import COLUMNS
from chirpsmith_plugins.waveforms.surrogate.model import CURVES, Model

UNMODELLED = frozenset(
    {f"spin{body}{axis}" for body in "12" for axis in "xy"}
    | {"eccentricity", "lambda1", "lambda2", "dquad_mon1", "dquad_mon2", "long_asc_nodes"}
)
"""Parameters of PyCBC that would change a waveform, and so must be zero."""


def shapes(sources: Floats) -> tuple[Floats, Floats, Floats]:
    """Each source's mass ratio, and its heavier and lighter body's spin."""
    heavy, light, spin1, spin2 = np.where(
        sources[0] >= sources[1], sources[:4], sources[[1, 0, 3, 2]]
    )
    return heavy / light, spin1, spin2


class Evaluator:
    """Makes waveforms from `f_lower` Hz up. A call costs microseconds, so it does little else."""

    def __init__(self, model: Model, f_lower: float, f_ref: float, network: bool = True) -> None:
        extent, rule = model.extent, model.convention
        self.model, self.reference, self._network = model, rule.reference(f_lower, f_ref), network
        self.domain = extent.domain(f_lower, self.reference)
        self._limits = (*self.domain.mass, extent.max_mass_ratio, extent.max_spin)
        self._bounds = np.array([extent.lowest, f_lower, self.reference], float)
        self._convention = np.array([rule.value, rule.slope, rule.latest, rule.turns, *rule.offset])
        curves = [model.curves[name] for name in CURVES]
        self._bases = np.array(
            [[*c.basis, c.mean + network * c.last[-1] @ c.basis] for c in curves], np.float64
        )
        self._banks = {True: self._stacked(0, 1), False: self._stacked(1, 2, 3)}

    def _stacked(self, *owners: int) -> tuple[Any, ...]:
        curves, extent = [self.model.curves[CURVES[owner]] for owner in owners], self.model.extent
        layers = [(c.first, c.second, c.last[:-1].reshape(*c.first.shape[::2], -1)) for c in curves]
        return (
            math.log(extent.max_mass_ratio),
            extent.max_spin,
            np.repeat(owners, [len(curve.first) for curve in curves]),
            *(
                np.ascontiguousarray(np.concatenate(part), np.float64)
                for part in zip(*layers, strict=True)
            ),
        )

    def frequency_domain(
        self, parameters: Mapping[str, ArrayLike], frequencies: ArrayLike
    ) -> tuple[NDArray[np.complex128], NDArray[np.complex128]]:
        return self._polarisations(parameters, frequencies, True)

    def time_domain(
        self, parameters: Mapping[str, ArrayLike], times: ArrayLike
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        self.require_waves()
        return self._polarisations(parameters, times, False)

    def require_waves(self) -> None:
        if not self.model.extent.has_waves:
            raise SettingsError(f"{self.model.approximant} has no ringdown, and so only spectra.")

    def sources(self, parameters: Mapping[str, ArrayLike]) -> Floats:
        """The rows of `COLUMNS`, shaped (7, sources). Refuses any source outside the domain."""
        refuse_misnamed(tuple(parameters))
        try:
            sources = np.empty((len(COLUMNS), np.asarray(parameters["mass1"]).size))
            for row, (name, default) in enumerate(COLUMNS.items()):
                sources[row] = parameters.get(name, default)
            if UNMODELLED.isdisjoint(parameters) and kernels.all_inside(sources, *self._limits):
                return sources
        except (KeyError, TypeError, ValueError):
            pass  # the domain's check words the refusal, or broadcasts what this could not
        table = self.domain.batch(parameters)
        if given := [name for name in sorted(UNMODELLED & set(table)) if table[name].any()]:
            raise SettingsError(f"The surrogate does not model {' or '.join(given)}.")
        return np.array(np.broadcast_arrays(*(table.get(*item) for item in COLUMNS.items())))

    def _polarisations(
        self, parameters: Mapping[str, ArrayLike], points: ArrayLike, spectral: bool
    ) -> tuple[Any, Any]:
        grid = np.array(points, np.float64).ravel()
        if not kernels.is_rising(grid):
            if not np.isfinite(grid).all():
                raise SettingsError("A waveform's frequencies or times must be finite.")
            rising, places = np.unique(grid, return_inverse=True)
            plus, cross = self._polarisations(parameters, rising, spectral)
            return plus[:, places], cross[:, places]
        sources = self.sources(parameters)
        out = blank_batch(sources.shape[1], len(grid) * (1 + spectral))
        if self._network:
            coefficients = kernels.network_coefficients(sources, *self._banks[spectral])
        else:
            terms = chebyshev.polynomials(self.model.extent.inputs(*shapes(sources)))
            coefficients = np.stack([terms @ self.model.curves[n].chebyshev for n in CURVES], 1)
        model = self._bases, self._bounds, self._convention
        synthesis.synthesise(sources, coefficients, *model, grid, spectral, out)
        both = out.view(np.complex128) if spectral else out
        return both[0], both[1]
