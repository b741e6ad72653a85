"""The probability of astrophysical origin, from a Poisson mixture of signals and noise.

It works on an event's place in the background, so it holds for any statistic. Noise is equally
likely in every place, and the signals found above a false-alarm rate grow as a power of that rate.
"""

import numpy as np
import scipy.special

from chirpsmith.gw.strain import Floats

_GRID = 400


def p_astro(louder: Floats, slides: float, depth: float, slope: float) -> Floats:
    """For events that each have `louder` slid events above them.

    The number of signals is inferred, under Jeffreys' prior, from the events in the first `depth`
    places. `slides` is the background's live time over the search's, and `slope` the power.
    """
    signal_share = ((louder + 1) ** slope - louder**slope) / depth**slope
    ratios = signal_share * slides  # one signal's density over the noise's
    fitted = ratios[louder + 1 <= depth]
    # The prior is flat in the root of the expected count.
    counts = ((np.arange(_GRID) + 0.5) / _GRID * (np.sqrt(len(fitted)) + 4)) ** 2
    posterior = scipy.special.softmax([np.log1p(n * fitted).sum() - n for n in counts])
    probability = np.zeros(len(louder))
    for count, weight in zip(counts, posterior, strict=True):
        probability += weight * count * ratios / (count * ratios + 1)
    return probability
