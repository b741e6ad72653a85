"""The `ranking` problem's baselines, and the building blocks for a symbolic search."""

import re
from collections.abc import Collection, Iterable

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

NEWSNR_SGVETO = """\
import numpy as np


def rank(f):
    snr, chisq, sine_gaussian, variation = (
        np.stack([f[name + "_h1"], f[name + "_l1"]])
        for name in ("snr", "chisq", "sg_chisq", "psd_variation")
    )
    # PyCBC's newsnr_sgveto_psdvar
    variation = np.where(variation < 0.65, 1, variation)
    misfit = np.cbrt((1 + np.maximum(chisq / variation, 1) ** 3) / 2)
    return np.sum(snr**2 / variation / misfit / np.maximum(sine_gaussian / 4, 1), axis=0) / 2
"""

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

PYCBC_TERMS = (
    Term("blip", _both("sg_chisq"), "sg_chisq", ""),
    Term("variation", _both("psd_variation"), "variation", ""),
    Term("reach", _both("horizon"), "horizon", ""),
    Term(
        "evidence",
        "$evidence / np.maximum($blip / 4.0, 1) ** 1.0",
        "unlike_blip",
        "Discount power above the template's last frequency",
    ),
    Term(
        "evidence",
        "$evidence / np.maximum($variation, 0.8) ** 1.0",
        "steadied",
        "Allow for the noise's variance at the time",
    ),
    Term(
        "stat",
        "$stat - 1.5 * np.cos(f['phase_difference']) - (f['delay'] / 0.008) ** 2",
        "consistent",
        "Signals favour opposite phases and short delays",
    ),
    Term(
        "stat",
        "$stat + 3.0 * np.log(np.min($reach, axis=0) / 1000)",
        "with_volume",
        "Favour what is seen further",
    ),
    Term(
        "stat",
        "$stat + 0.5 * np.log(np.maximum(f['duration'], 0.01))",
        "by_length",
        "Glitches favour short templates",
    ),
)


def features_in(source: str, names: Iterable[str]) -> list[str]:
    """Those that a program names, whole or less their detector."""
    words = set(re.findall(r"""["'](\w+)["']""", source))
    return [name for name in names if words & {name, re.sub("_[hl]1$", "", name)}]


def for_pycbc(features: Collection[str]) -> Vocabulary:
    """The terms that can be built from these features."""
    terms = [
        term
        for term in (*VOCABULARY.terms, *PYCBC_TERMS)
        if set(re.findall(r"f\['(\w+)'\]", term.template)) <= set(features)
    ]
    while True:
        kinds = {term.kind for term in terms}
        whole = [term for term in terms if set(re.findall(r"\$(\w+)", term.template)) <= kinds]
        if whole == terms:
            return Vocabulary(terms=tuple(terms))
        terms = whole


def with_features(added: Iterable[str]) -> Vocabulary:
    """A user's feature may count for a signal or against it."""
    own = [
        Term("stat", f"$stat {sign} 1.0 * f['{name}']", f"with_{name}", f"{verb} {name}")
        for name in added
        for sign, verb in (("+", "Reward"), ("-", "Penalise"))
    ]
    return Vocabulary(terms=(*VOCABULARY.terms, *own))
