"""The `surrogate` waveform plugin."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np
from attrs import field, frozen
from numpy.typing import ArrayLike, NDArray

from chirpsmith.config import doc, within
from chirpsmith.errors import SettingsError
from chirpsmith.gw.sources import Domain
from chirpsmith.gw.strain import Floats
from chirpsmith.training import require_extra
from chirpsmith_plugins.waveforms.surrogate import uncertainty
from chirpsmith_plugins.waveforms.surrogate.evaluation import Evaluator
from chirpsmith_plugins.waveforms.surrogate.model import find_model

if TYPE_CHECKING:
    from chirpsmith_plugins.waveforms.surrogate.differentiable import TorchSurrogate


@frozen
class Surrogate:
    """Neural networks that stand in for an aligned-spin, dominant-mode approximant."""

    model: str = field(
        default="IMRPhenomD",
        metadata=doc("IMRPhenomD, SEOBNRv4, or a file from `train surrogate`."),
    )
    f_lower: float = field(
        default=20.0,
        validator=within(1),
        metadata=doc("Where the waveform starts, in Hz. Below 20, the lightest mass rises."),
    )
    f_ref: float = field(
        default=20.0,
        validator=within(0),
        metadata=doc("Where the phase is given, in Hz; 0 for f_lower."),
    )
    regressor: Literal["network", "chebyshev"] = field(
        default="network", metadata=doc("The networks, or the polynomial baseline.")
    )

    def __attrs_post_init__(self) -> None:
        lightest, heaviest = self.domain.mass
        if lightest >= heaviest:
            raise ValueError("f_lower and f_ref leave this model no masses")

    @cached_property
    def _evaluator(self) -> Evaluator:
        network = self.regressor == "network"
        return Evaluator(find_model(self.model), self.f_lower, self.f_ref, network)

    @property
    def domain(self) -> Domain:
        return self._evaluator.domain

    def frequency_domain(
        self, parameters: Mapping[str, ArrayLike], frequencies: ArrayLike
    ) -> tuple[NDArray[np.complex128], NDArray[np.complex128]]:
        return self._evaluator.frequency_domain(parameters, frequencies)

    def time_domain(
        self, parameters: Mapping[str, ArrayLike], times: ArrayLike
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        return self._evaluator.time_domain(parameters, times)

    def error_bands(
        self, parameters: Mapping[str, ArrayLike], frequencies: ArrayLike
    ) -> tuple[Floats, Floats]:
        """Half widths of the 90% Laplace bands, each (sources, frequencies) and NaN off the wave.

        The first is a fraction of the amplitude. The second, in radians, is for the phase gained
        since the reference frequency.
        """
        self._require_networks("Error bands")
        return uncertainty.error_bands(self._evaluator, parameters, frequencies)

    def torch(self, device: str = "cpu", single: bool = False) -> "TorchSurrogate":
        """The same model as a differentiable module; `single` gives single-precision output."""
        require_extra("torch", "The surrogate's torch path", device)
        from chirpsmith_plugins.waveforms.surrogate.differentiable import TorchSurrogate

        self._require_networks("Torch modules")
        return TorchSurrogate(self._evaluator, single).to(device)

    def _require_networks(self, what: str) -> None:
        if self.regressor != "network":
            raise SettingsError(f"{what} need waveform.regressor=network.")
