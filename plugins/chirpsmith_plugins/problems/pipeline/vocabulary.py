"""The `pipeline` problem's starting programs, and the building blocks for a symbolic search."""

from chirpsmith.discovery.tasks import Term, Vocabulary

_SEED = """\
import numpy as np

from chirpsmith_plugins.toolkit import band_power, find_triggers, sample_rate{more}


def pipeline(strain_h1, strain_l1, times):
    rate = sample_rate(times)
    strain = {strain}
    # Each detector's spectrogram, summed over frequency
    power = band_power(strain, rate, window=0.125)
    stat = np.mean(power, axis=0)
    # Peaks that stand out from the median
    level = np.median(stat)
    return find_triggers(stat, times, threshold=level, prominence=0.3 * level, separation=0.5)
"""

_COHERENT = """\
import numpy as np

from chirpsmith import load
from chirpsmith_plugins.toolkit import sample_rate{more}


def pipeline(strain_h1, strain_l1, times):
    rate = sample_rate(times)
    return load("pipeline", "coherent").peaks({strain}, rate, times)
"""

_STACK = "np.stack([strain_h1, strain_l1])"


def seed(raw: bool) -> str:
    return _for_input(_SEED, raw)


def coherent(raw: bool) -> str:
    return _for_input(_COHERENT, raw)


def _for_input(program: str, raw: bool) -> str:
    if raw:
        return program.format(more=", whiten", strain=f"whiten({_STACK}, rate)")
    return program.format(more="", strain=_STACK)


# Kinds: `strain` and `tracks` have a row for each detector; a `track` is the network's.
_TERMS = (
    Term("rate", "sample_rate(times)", "rate", ""),
    Term("level", "np.median($track)", "level", ""),
    Term("triggers", "find_triggers($track, times)", "triggers", "One trigger for each peak"),
    Term("strain", "bandpass($strain, $rate, low=40.0, high=200.0)", "banded", "Keep one band"),
    Term(
        "strain",
        "dechirp($strain, $rate, chirp_mass=20.0)",
        "dechirped",
        "Gather an inspiral into one pulse",
    ),
    Term(
        "spectra",
        "spectrogram($strain, $rate, window=0.0625, low=30.0, high=250.0)",
        "spectra",
        "Each detector's complex spectrogram",
    ),
    Term("tracks", "band_power($strain, $rate, window=0.125)", "power", "Each detector's power"),
    Term("tracks", "detrend($tracks, seconds=4.0)", "excess", "Remove slow changes"),
    Term("track", "np.mean($tracks, axis=0)", "average", "The mean of the two detectors"),
    Term("track", "np.min($tracks, axis=0)", "quieter", "The quieter detector: a glitch is in one"),
    Term("track", "np.ptp($tracks, axis=0)", "imbalance", "How much the detectors differ"),
    Term(
        "track",
        "correlation($strain, $rate, window=0.125)",
        "correlated",
        "The detectors' product at the best delay",
    ),
    Term(
        "track",
        "coherent_power($spectra, seconds=0.1, tilt=1.0)",
        "coherent",
        "Power that the detectors share, at the best delay",
    ),
    Term(
        "track",
        "phase_coherence($spectra, seconds=0.1, tilt=1.0)",
        "coherence",
        "The share of the power that is coherent",
    ),
    Term(
        "track", "coherence_curvature($spectra)", "bend", "How far the phase is from a pure delay"
    ),
    Term("track", "smooth($track, seconds=0.1)", "smoothed", "Average over a moment"),
    Term("track", "detrend($track, seconds=4.0)", "detrended", "Remove slow changes"),
    Term("track", "ricker($track, width=0.05)", "peaked", "Favour short peaks"),
    Term("track", "np.minimum($track, 1.0 * $track)", "both", "Both must be high"),
    Term("track", "$track + 1.0 * $track", "combined", "Add the evidence"),
    Term("track", "$track - 0.3 * $track", "penalised", "Subtract a penalty"),
    Term("track", "$track * $track", "weighted", "Weigh one by the other"),
)


def vocabulary(raw: bool) -> Vocabulary:
    inputs = (
        (
            Term("raw", _STACK, "raw", ""),
            Term("strain", "whiten($raw, $rate)", "strain", "Whiten each detector"),
        )
        if raw
        else (Term("strain", _STACK, "strain", ""),)
    )
    return Vocabulary(terms=(*inputs, *_TERMS), module="chirpsmith_plugins.toolkit")
