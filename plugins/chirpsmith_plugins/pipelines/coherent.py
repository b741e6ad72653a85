"""The `coherent` pipeline."""

import numpy as np
from attrs import field, frozen

from chirpsmith.config import doc, within
from chirpsmith.gw.conditioning import Whitened
from chirpsmith.gw.detectors import light_travel_time
from chirpsmith.gw.strain import Floats
from chirpsmith.gw.triggers import Triggers
from chirpsmith_plugins import toolkit
from chirpsmith_plugins.pipelines.whitened import WhitenedPipeline
from chirpsmith_plugins.toolkit.grid import LIGO_DELAY
from chirpsmith_plugins.toolkit.peaks import Doubles


@frozen
class Coherent(WhitenedPipeline):
    """Excess power in the quieter detector, weighed by the two detectors' phase coherence."""

    low: float = field(default=40.0, validator=within(10), metadata=doc("The band, from (Hz)."))
    high: float = field(default=220.0, validator=within(60), metadata=doc("The band, to (Hz)."))
    window: float = field(
        default=0.125, validator=within(0.05, 1), metadata=doc("The spectrogram's window, in s.")
    )
    threshold: float = field(
        default=1.5, metadata=doc("The least statistic to report, in robust standard deviations.")
    )

    def __attrs_post_init__(self) -> None:
        if not self.low + 4 / self.window <= self.high <= self.conditioning.high:
            raise ValueError("high must lie 4 / window above low, and within the whitened band")

    def triggers(self, whitened: Whitened) -> Triggers:
        start, delay = np.array([whitened.start]), light_travel_time(*whitened.detectors)
        return Triggers(*self.peaks(whitened.strain, whitened.rate, start, delay))

    def peaks(
        self, strain: Floats, rate: int, times: Floats, max_delay: float = LIGO_DELAY
    ) -> tuple[Doubles, Doubles, Doubles]:
        """(time, stat, var) in whitened strain shaped (2, samples), which starts at `times[0]`."""
        banded = toolkit.bandpass(strain, rate, self.low, self.high)
        power = toolkit.band_power(banded, rate, 1.25 * self.window)
        # A glitch is loud in one detector only, so the quieter one speaks for both.
        excess = toolkit.robust_zscore(toolkit.detrend(power)).min(axis=0)
        spectra = toolkit.spectrogram(strain, rate, self.window, self.low, self.high)
        coherence = toolkit.phase_coherence(spectra, tilt=0.3, max_delay=max_delay)
        bend = toolkit.smooth(toolkit.coherence_curvature(spectra), seconds=0.05)
        stat = excess * coherence * (1 - bend / 4)
        is_peak = toolkit.ricker(stat, width=0.1) > 0
        return toolkit.find_triggers(stat * is_peak, times, self.threshold)
