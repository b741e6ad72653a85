# /// chirpsmith
# format_version = 1
# problem = "ranking"
# strategy = "evo-mcts"
# proposer = "llm"
# metric = "sensitivity"
# models = [
#     "Claude (replayed)",
# ]
# seed = 0
# population = "mlgwsc1"
#
# [pipeline]
# name = "matched-filter"
# drift_correction = true
#
# [pipeline.conditioning]
# rate = 1024
# low = 20.0
# high = 480.0
# psd_seconds = 4
# chunk_seconds = 512
# gate_sigma = 50.0
# ///
import numpy as np
from scipy.special import expit, logsumexp


def log_excess(value, allowance):
    return np.log(np.maximum(value / allowance, 1))


def fitted_power(snr, misfit):
    return snr**2 / np.cbrt((1 + misfit**3) / 2)


def against_any(*log_odds):
    return -logsumexp(-np.stack(log_odds), axis=0)


def rank(f):
    # Each array holds both detectors; [::-1] gives the partner
    snr, chisq, pulse, earlier, low_power, drift, horizon = (
        np.array([f[name + "_h1"], f[name + "_l1"]], dtype=float)
        for name in ("snr", "chisq", "pulse_snr", "earlier_pulse_snr", "low_power", "drift", "horizon")
    )
    # Glitches shun light templates and favour heavy, lopsided or anti-aligned ones
    lightness = np.clip(np.log(30 / f["chirp_mass"]), 0, 1.3)
    skew = np.maximum(-f["effective_spin"], 0)

    # Warning signs, beyond a signal's own footprint
    misfit, gross_misfit = (np.maximum(chisq / (base + 0.002 * snr**2), 1) for base in (1.15, 1.85))
    rumble = log_excess(low_power, 1.25 + 0.005 * snr**2)
    clean_snr = np.sqrt(fitted_power(snr, misfit))

    # Student-t odds against plain noise: unrest and drift make its variance uncertain
    dof = 2500 / (1 + 12 * rumble + 30 * np.log(drift) ** 2)
    power = fitted_power(snr, gross_misfit)
    plain = dof / 2 * np.log1p(power / dof)

    # Odds against power-law glitches; blip rates mix a calm state and a stormy one
    tail = 4 * log_excess(clean_snr, 5)
    rarity = 10.8 + 2 * (np.log1p(np.minimum(pulse, clean_snr) ** 2 / 25) + lightness - skew)
    contrast = (snr**2 - pulse**2) / (2 * misfit)
    blip = np.logaddexp(2, rarity + contrast - rumble)
    disturbance = (26 - 16 * rumble + 5 * lightness) / np.sqrt(misfit) + 2 * tail

    # Two loud detectors are rescued, and forgiven a mismeasured delay or phase
    both_loud = 2
    coherence = np.logaddexp(f["log_consistency"], -30 + 16 * expit(both_loud))

    witness = 1.8

    # Rivals hold no, one or two glitches; bank support counts fully only against the first
    support = np.clip(f["log_bank_support"], 0, 6)
    glitch = against_any(blip, disturbance)
    one_glitch = glitch + (plain + witness)[::-1]
    two_glitches = glitch.sum(axis=0)
    evidence = against_any(plain.sum(axis=0) + support, *one_glitch, two_glitches)

    # Light sources count as much as heavy ones
    prior = f["log_template_prior"] - 0.9 * np.log(np.clip(f["chirp_mass"], 9, 36) / 22.5)

    score = evidence + coherence + prior
    return score
