"""The search's own ranking statistic: the log odds of a signal, against noise with glitches."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray


def rank(f: Mapping[str, NDArray[np.float32]]) -> NDArray[np.float32]:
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
