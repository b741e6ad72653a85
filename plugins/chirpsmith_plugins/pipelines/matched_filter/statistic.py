"""The search's own ranking statistic: the log odds of a signal, against noise with glitches.

A language model found it, in the search that `examples/recorded/ranking.toml` replays.
"""

from collections.abc import Mapping
from functools import reduce

import numpy as np
from numpy.typing import NDArray

Column = NDArray[np.floating]


def log_excess(value: Column, allowance: Column | float) -> Column:
    return np.log(np.maximum(value / allowance, 1))


def fitted_power(snr: Column, misfit: Column) -> Column:
    return snr**2 / np.cbrt((1 + misfit**3) / 2)


def against_any(*log_odds: Column) -> Column:
    """Rival explanations add up, so the likeliest one limits the odds."""
    return -reduce(np.logaddexp, [-odds for odds in log_odds])


def rank(f: Mapping[str, Column]) -> Column:
    snr, chisq, pulse, low_power, drift = (
        np.stack([f[f"{name}_h1"], f[f"{name}_l1"]])
        for name in ("snr", "chisq", "pulse_snr", "low_power", "drift")
    )
    # Glitches shun light templates, and favour anti-aligned ones.
    lightness = np.clip(np.log(30 / f["chirp_mass"]), 0, 1.3)
    skew = np.maximum(-f["effective_spin"], 0)
    # Warning signs, beyond a signal's own footprint
    misfit, gross_misfit = (np.maximum(chisq / (base + 0.002 * snr**2), 1) for base in (1.15, 1.85))
    rumble = log_excess(low_power, 1.25 + 0.005 * snr**2)
    clean_snr = np.sqrt(fitted_power(snr, misfit))

    # Against plain noise: Student's t, since rumble and drift make its variance uncertain
    freedom = 2500 / (1 + 12 * rumble + 30 * np.log(drift) ** 2)
    plain = freedom / 2 * np.log1p(fitted_power(snr, gross_misfit) / freedom)
    # Against a blip, which a pulse fits better, and against any other disturbance
    rarity = 10.8 + 2 * (np.log1p(np.minimum(pulse, clean_snr) ** 2 / 25) + lightness - skew)
    blip = np.logaddexp(2, rarity + (snr**2 - pulse**2) / (2 * misfit) - rumble)
    disturbance = (26 - 16 * rumble + 5 * lightness) / np.sqrt(misfit)
    glitch = against_any(blip, disturbance + 8 * log_excess(clean_snr, 5))

    # The two detectors hold no glitch, one or two. Nearby templates count only against the first.
    no_glitch = plain.sum(axis=0) + np.clip(f["log_bank_support"], 0, 6)
    evidence = against_any(no_glitch, *(glitch + plain[::-1] + 1.8), glitch.sum(axis=0))
    # The floor forgives a loud signal a mismeasured delay or phase.
    coherence = np.logaddexp(f["log_consistency"], -15.907)
    prior = f["log_template_prior"] - 0.9 * np.log(np.clip(f["chirp_mass"], 9, 36) / 22.5)
    return evidence + coherence + prior
