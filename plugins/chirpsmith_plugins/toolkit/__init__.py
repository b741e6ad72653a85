"""Signal processing that pipelines and candidate programs share.

`strain` is shaped (2, samples), one row for each detector, at `rate` Hz. A track has 64 values a
second, and value k belongs to time `times[0] + k / 64`. Tracks from any of these functions are
equally long, so they combine freely. Functions on tracks work along the last axis.
"""

from chirpsmith_plugins.toolkit.peaks import find_triggers
from chirpsmith_plugins.toolkit.power import band_power, correlation
from chirpsmith_plugins.toolkit.spectra import (
    Spectra,
    coherence_curvature,
    coherent_power,
    phase_coherence,
    spectrogram,
)
from chirpsmith_plugins.toolkit.strain import bandpass, dechirp, sample_rate, whiten
from chirpsmith_plugins.toolkit.tracks import detrend, ricker, robust_zscore, running_max, smooth

__all__ = [
    "Spectra",
    "band_power",
    "bandpass",
    "coherence_curvature",
    "coherent_power",
    "correlation",
    "dechirp",
    "detrend",
    "find_triggers",
    "phase_coherence",
    "ricker",
    "robust_zscore",
    "running_max",
    "sample_rate",
    "smooth",
    "spectrogram",
    "whiten",
]
