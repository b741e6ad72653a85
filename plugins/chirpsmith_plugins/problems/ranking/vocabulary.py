"""The `ranking` problem's baselines, and the building blocks for a symbolic search."""

from chirpsmith.discovery.tasks import Term, Vocabulary


def _both(feature: str) -> str:
    return f"np.stack([f['{feature}_h1'], f['{feature}_l1']])"


NETWORK_SNR = """\
import numpy as np


def rank(f):
    return np.hypot(f["snr_h1"], f["snr_l1"])
"""

NEWSNR = """\
import numpy as np


def rank(f):
    snr = np.stack([f["snr_h1"], f["snr_l1"]])
    chisq = np.stack([f["chisq_h1"], f["chisq_l1"]])
    # PyCBC's re-weighted SNR
    reweighted = snr / ((1 + np.maximum(chisq / 1.0, 1) ** 3.0) / 2) ** (1 / 6)
    # Half its square is the log likelihood in Gaussian noise
    evidence = reweighted**2 / 2
    return np.sum(evidence, axis=0)
"""

NEWSNR_PRIOR = NEWSNR.replace(
    "axis=0)", 'axis=0) + f["log_consistency"] + f["log_template_prior"] + f["log_volume"]'
)

LOG_ODDS = """\
import numpy as np


def rank(f):
    snr = np.stack([f["snr_h1"], f["snr_l1"]])
    chisq = np.stack([f["chisq_h1"], f["chisq_l1"]])
    pulse = np.stack([f["pulse_snr_h1"], f["pulse_snr_l1"]])
    # The log likelihood in Gaussian noise, discounted where the template fits poorly
    evidence = snr**2 / 2 / np.cbrt((1 + np.maximum(chisq / 1.5, 1) ** 3) / 2)
    # Where a pulse explains most of it, the signal has to beat a glitch, not Gaussian noise.
    explained = np.minimum(1.25 * (pulse / np.maximum(snr, 4)) ** 2, 1)
    evidence -= np.logaddexp(0, explained * evidence - 18)
    # Glitches of other shapes exist too, so one detector's word counts for less and less.
    evidence -= 0.7 * np.logaddexp(0, evidence - 22)
    # Loud signals are rarer than quiet ones.
    loudness = -2.5 * np.log(np.minimum(np.sum(snr**2, axis=0), 200) / 64)
    priors = f["log_consistency"] + f["log_template_prior"] + f["log_volume"]
    return evidence.sum(axis=0) + loudness + priors + f["log_bank_support"]
"""
"""A first-principles statistic for the built-in search's features, with five tuned constants."""

# Kinds: `stat` has one value a row, and the others one for each detector as well.
VOCABULARY = Vocabulary(
    terms=(
        Term("raw", _both("snr"), "snr", ""),
        Term("chisq", _both("chisq"), "chisq", ""),
        Term("pulse", _both("pulse_snr"), "pulse", ""),
        Term("earlier", _both("earlier_pulse_snr"), "earlier", ""),
        Term("rumble", _both("low_power"), "low_power", ""),
        Term(
            "snr",
            "$raw / ((1 + np.maximum($chisq / 1.0, 1) ** 3.0) / 2) ** (1 / 6)",
            "reweighted",
            "Re-weight the SNR by its chi-squared",
        ),
        Term("evidence", "$snr ** 2 / 2", "evidence", "The log likelihood in Gaussian noise"),
        Term(
            "evidence",
            "$evidence - np.logaddexp(0, np.minimum($likeness, 1) * $evidence - 18.0)",
            "against_glitch",
            "What a pulse explains must beat a glitch, not Gaussian noise",
        ),
        Term(
            "evidence",
            "$evidence * np.exp(-2.0 * np.maximum($likeness - 0.8, 0))",
            "unlike_pulse",
            "Distrust what a pulse fits as well",
        ),
        Term(
            "likeness",
            "1.0 * ($pulse / np.maximum($raw, 4)) ** 2",
            "likeness",
            "The share that a pulse explains",
        ),
        Term(
            "evidence",
            "$evidence - 2.0 * np.log(np.maximum($earlier / 5.0, 1))",
            "undisturbed",
            "Penalise a glitch just before",
        ),
        Term(
            "evidence",
            "$evidence - 3.0 * np.log(np.maximum($rumble / 1.5, 1))",
            "unscattered",
            "Penalise low-frequency noise",
        ),
        Term(
            "evidence",
            "$evidence - 0.5 * np.logaddexp(0, $evidence - 25.0)",
            "softened",
            "Soften loud triggers",
        ),
        Term("stat", "np.sum($evidence, axis=0)", "total", "Add the two detectors"),
        Term(
            "stat", "$stat + 0.5 * np.min($evidence, axis=0)", "balanced", "Reward the quieter one"
        ),
        Term(
            "stat",
            "$stat + 1.0 * f['log_consistency']",
            "consistent",
            "How well delay, phase and amplitudes suit a signal",
        ),
        Term(
            "stat", "$stat + 1.0 * f['log_template_prior']", "with_prior", "Favour common sources"
        ),
        Term("stat", "$stat + 1.0 * f['log_volume']", "with_volume", "Favour sensitive times"),
        Term("stat", "$stat + 1.0 * f['log_bank_support']", "supported", "Count nearby templates"),
        Term("stat", "$stat - 1.5 * np.log(f['chirp_mass'])", "by_mass", "Favour lighter sources"),
    )
)
