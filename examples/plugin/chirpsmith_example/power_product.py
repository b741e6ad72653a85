"""A pipeline."""

import attrs
import numpy as np

from chirpsmith.config import doc, within
from chirpsmith.gw.conditioning import Conditioning
from chirpsmith.gw.strain import Chunking, Segment
from chirpsmith.gw.triggers import Analysis, Triggers
from chirpsmith_plugins.toolkit import band_power, find_triggers


@attrs.frozen
class PowerProduct:
    """Peaks of the product of the two detectors' whitened power."""

    window: float = attrs.field(
        default=0.125, validator=within(0.02, 2), metadata=doc("The window, in seconds.")
    )
    conditioning: Conditioning = Conditioning()

    @property
    def chunking(self) -> Chunking:
        return self.conditioning.chunking

    def analyse(self, segment: Segment) -> Analysis:
        white = self.conditioning.whiten(segment)
        product = band_power(white.strain, white.rate, self.window).prod(axis=0)
        return Analysis(Triggers(*find_triggers(product, np.array([white.start]))), white.gates)
