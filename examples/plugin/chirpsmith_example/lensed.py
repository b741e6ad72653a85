"""A waveform, which builds on a plugin that it finds by name."""

import math
from collections.abc import Mapping
from typing import Any

import attrs
from numpy.typing import ArrayLike

import chirpsmith
from chirpsmith.config import doc, within
from chirpsmith.gw.sources import Domain


@attrs.frozen
class Lensed:
    """IMRPhenomD, seen through a gravitational lens that makes one image."""

    magnification: float = attrs.field(
        default=4.0, validator=within(0.01), metadata=doc("Of the flux, so of the strain squared.")
    )

    @property
    def domain(self) -> Domain:
        return self._unlensed().domain

    def frequency_domain(self, parameters: Mapping[str, ArrayLike], frequencies: ArrayLike) -> Any:
        return self._magnified(self._unlensed().frequency_domain(parameters, frequencies))

    def time_domain(self, parameters: Mapping[str, ArrayLike], times: ArrayLike) -> Any:
        return self._magnified(self._unlensed().time_domain(parameters, times))

    def _unlensed(self) -> Any:
        return chirpsmith.load("waveform", "pycbc", approximant="IMRPhenomD")

    def _magnified(self, polarisations: Any) -> Any:
        return tuple(math.sqrt(self.magnification) * each for each in polarisations)
