"""Two detectors' triggers, paired by template and time in every slide, and their features."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from chirpsmith.errors import DataError
from chirpsmith.gw.coincidences import Coincidences
from chirpsmith.gw.sources import chirp_mass
from chirpsmith.gw.spans import Span
from chirpsmith_plugins.problems.ranking.pycbc.files import Columns

_SHORTEST_SLIDE_SECONDS = 0.1
_MOST_PAIRS = 10_000_000
_BY_DETECTOR = {
    "snr": "the matched-filter SNR",
    "chisq": "the reduced chi-squared over frequency bins; near 1 if the template fits",
    "sg_chisq": "the reduced sine-Gaussian chi-squared, which a blip raises; 1 if not computed",
    "bank_chisq": "the reduced bank chi-squared; 1 if not computed",
    "auto_chisq": "the reduced auto-correlation chi-squared; 1 if not computed",
    "psd_variation": "the local variance of the SNR, relative to the PSD's; 1 if not computed",
    "horizon": "the distance in Mpc at which this template, optimally placed, has an SNR of 8",
}
_SITES = ("h1", "l1")
DESCRIPTIONS = {
    **{f"{name}_{site}": text for name, text in _BY_DETECTOR.items() for site in _SITES},
    "delay": "the arrival time in L1 less that in H1, in seconds",
    "phase_difference": "the phase in L1 less that in H1, from 0 to 2 pi; signals favour pi",
    **dict.fromkeys(("chirp_mass", "total_mass"), "the template's, in solar masses"),
    "mass_ratio": "the template's lighter mass over its heavier",
    "effective_spin": "the template's mass-weighted aligned spin",
    "duration": "the template's length, in seconds",
}


def coincide(
    pair: Sequence[Columns], bank: Columns, span: Span, window: float, slides: int
) -> Coincidences:
    """Of the triggers in `span`, which slides go round in even steps. `window` is a half-width."""
    seconds = span[1] - span[0]
    count = min(slides + 1, int(seconds / _SHORTEST_SLIDE_SECONDS))
    step = seconds / count
    rows = _within_a_step(pair, span[0], step, window)
    lag = pair[1]["time"][rows[1]] - pair[0]["time"][rows[0]]
    steps = np.rint(lag / step).astype(np.int64)
    order = np.lexsort((pair[0]["time"][rows[0]], steps % count))
    order = order[np.abs(steps[order]) < count]  # a whole turn is no true coincidence
    first, second = (
        {name: column[taken[order]] for name, column in triggers.items()}
        for triggers, taken in zip(pair, rows, strict=True)
    )
    source = {name: column[first["template"]] for name, column in bank.items()}
    mass1, mass2 = source["mass1"], source["mass2"]
    table = {
        **{
            f"{n}_{s}": t[n]
            for s, t in zip(_SITES, (first, second), strict=True)
            for n in _BY_DETECTOR
        },
        "delay": (lag - steps * step)[order],
        "phase_difference": (second["phase"] - first["phase"]) % (2 * np.pi),
        "chirp_mass": chirp_mass(mass1, mass2),
        "total_mass": mass1 + mass2,
        "mass_ratio": np.minimum(mass1, mass2) / np.maximum(mass1, mass2),
        "effective_spin": np.average([source["spin1z"], source["spin2z"]], 0, [mass1, mass2]),
        "duration": first["duration"],
    }
    features = {name: table[name].astype(np.float32) for name in DESCRIPTIONS}
    times = first["time"], second["time"]
    return Coincidences(features, steps[order] % count, *times, source, seconds * (count - 1.0))


def _within_a_step(
    pair: Sequence[Columns], start: int, step: float, window: float
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The rows of one template whose times agree modulo `step`: all slides in one search."""
    ours, theirs = (
        4 * step * t["template"].astype(float) + (t["time"] - start) % step for t in pair
    )
    wrapped = np.concatenate([theirs - step, theirs, theirs + step])
    order = np.argsort(wrapped, kind="stable")
    low, high = (np.searchsorted(wrapped[order], ours + edge) for edge in (-window, window))
    sizes = high - low
    if sizes.sum() > _MOST_PAIRS:
        raise DataError(
            f"The chunk from GPS {start} has over {_MOST_PAIRS:,} coincidences. Lower "
            "problem.pycbc.slides, or raise problem.pycbc.least_snr."
        )
    places = np.arange(sizes.sum()) + np.repeat(low - (np.cumsum(sizes) - sizes), sizes)
    return np.repeat(np.arange(len(ours)), sizes), order[places] % max(len(theirs), 1)
