"""The `spectrogram` pipeline."""

import numpy as np
from attrs import field, frozen

from chirpsmith.config import doc, within
from chirpsmith.gw.conditioning import Whitened
from chirpsmith.gw.triggers import Triggers
from chirpsmith_plugins.pipelines.whitened import WhitenedPipeline
from chirpsmith_plugins.toolkit import band_power, find_triggers


@frozen
class Spectrogram(WhitenedPipeline):
    """Peaks of the two detectors' mean spectrogram power: the Evo-MCTS paper's seed."""

    window: float = field(
        default=0.125, validator=within(0.01, 4), metadata=doc("The spectrogram's window, in s.")
    )
    prominence: float = field(
        default=0.3, validator=within(0), metadata=doc("A peak's least rise, over the median.")
    )

    def triggers(self, whitened: Whitened) -> Triggers:
        power = band_power(whitened.strain, whitened.rate, self.window).mean(axis=0)
        level = float(np.median(power))
        start = np.array([whitened.start])
        return Triggers(*find_triggers(power, start, level, self.prominence * level))
