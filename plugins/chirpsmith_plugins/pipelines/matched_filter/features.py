"""The named features of coincident triggers."""

import numpy as np
from numpy.typing import NDArray

from chirpsmith.gw.coincidences import Features, cluster_starts
from chirpsmith.gw.conditioning import Conditioning
from chirpsmith.gw.filters import Singles
from chirpsmith.gw.simulation.noise import psd_choices
from chirpsmith.gw.sources import chirp_mass
from chirpsmith.gw.strain import Floats
from chirpsmith_plugins import toolkit
from chirpsmith_plugins.pipelines.matched_filter import local_noise
from chirpsmith_plugins.pipelines.matched_filter.bank import COLUMNS
from chirpsmith_plugins.pipelines.matched_filter.blocks import RATE
from chirpsmith_plugins.pipelines.matched_filter.filtering import Filtering
from chirpsmith_plugins.pipelines.matched_filter.second_pass import Pairs
from chirpsmith_plugins.pipelines.matched_filter.shapes import STRAIN_UNIT

_BY_DETECTOR = {
    "snr": "the matched-filter SNR; the quieter detector has no threshold",
    "chisq": "the reduced chi-squared over 8 frequency bins; near 1 if the template fits, "
    "and set to 1 below an SNR of 4",
    "pulse_snr": "the best SNR of a blip- or tomte-like pulse at the merger; it exceeds the "
    "template's SNR on such a glitch, and is some 60 to 95% of it on a heavy signal",
    "earlier_pulse_snr": "the same, from 2 s to 0.15 s before the merger; about 3.7 in quiet noise",
    "low_power": "the power from 20 to 50 Hz over the second round the merger; near 1 in quiet "
    "noise, and raised by scattered light",
    "drift": "the noise amplitude over the surrounding 40 s, relative to the PSD's; SNRs are "
    "already divided by it",
    "horizon": "the distance in Mpc at which this template, optimally placed, has an SNR of 8",
}
DESCRIPTIONS = {
    **{f"{name}_{site}": text for name, text in _BY_DETECTOR.items() for site in ("h1", "l1")},
    "delay": "the arrival time in L1 less that in H1, in seconds",
    "phase_difference": "the phase in L1 less that in H1, from 0 to 2 pi; signals favour pi",
    "chirp_mass": "the template's, in solar masses",
    "total_mass": "the template's, in solar masses",
    "mass_ratio": "the template's lighter mass over its heavier",
    "effective_spin": "the template's mass-weighted aligned spin",
    "duration": "the template's length, in seconds",
    "log_consistency": "the log of how much likelier a signal than noise makes the delay, phase "
    "difference and amplitude ratio, summed over arrival times",
    "log_template_prior": "the log of the template's share of the population's detectable signals",
    "log_volume": "the log of the volume that the detectors see now, relative to O3's",
    "log_bank_support": "the log of the summed Gaussian-noise odds of the event's templates, over "
    "those of its best",
}


def describe(
    pairs: Pairs, filtering: Filtering, drift: Singles, conditioning: Conditioning
) -> Features:
    """The table of `DESCRIPTIONS`. `drift` is shaped like the strain."""
    rows, time, strain = pairs.template, pairs.time, filtering.strain
    pulses = local_noise.pulse_snr(strain, conditioning)
    low = toolkit.band_power(toolkit.bandpass(strain, RATE, 15, 50), RATE, 2.0)
    low /= conditioning.bandwidth
    drifts = drift[[0, 1], (time * RATE).astype(int).clip(0, drift.shape[1] - 1)]
    by_detector = {
        "snr": np.abs(pairs.snr),
        "chisq": pairs.chisq,
        "pulse_snr": local_noise.largest_near(pulses, time, 0.06, 0.03),
        "earlier_pulse_snr": local_noise.largest_near(pulses, time, 2.0, -0.15),
        "low_power": local_noise.largest_near(low, time, 0, 0),
        "drift": drifts,
        "horizon": filtering.sigmas.T[rows] / 8 / drifts,
    }
    mass1, mass2, spin1, spin2 = (filtering.bank.templates[n][rows] for n in COLUMNS)
    priors = filtering.log_priors[rows]
    odds = np.sum(by_detector["snr"] ** 2, axis=1) / 2 + priors + pairs.consistency
    table = {
        **{
            f"{name}_{site}": column
            for name, values in by_detector.items()
            for site, column in zip(("h1", "l1"), values.T, strict=True)
        },
        "delay": pairs.delay,
        "phase_difference": np.angle(pairs.snr[:, 1] * pairs.snr[:, 0].conj()) % (2 * np.pi),
        "chirp_mass": chirp_mass(mass1, mass2),
        "total_mass": mass1 + mass2,
        "mass_ratio": mass2 / mass1,
        "effective_spin": (mass1 * spin1 + mass2 * spin2) / (mass1 + mass2),
        "duration": filtering.durations[rows],
        "log_consistency": pairs.consistency,
        "log_template_prior": priors,
        "log_volume": _log_volume(filtering, drifts),
        "log_bank_support": _log_support(odds, cluster_starts(pairs.slide, time[:, 0])),
    }
    return {name: table[name].astype(np.float32) for name in DESCRIPTIONS}


def _log_volume(filtering: Filtering, drifts: Singles) -> Floats:
    frequencies = np.linspace(0, RATE / 2, filtering.inverse_asd.shape[1]).clip(20)
    inspiral = frequencies ** (-7 / 3) * (frequencies > 20) * (frequencies < 200)
    reference = inspiral @ (STRAIN_UNIT**2 / psd_choices("L1", 3, None)[0].at(frequencies))
    return 1.5 * np.log(
        np.mean(filtering.inverse_asd**2 @ inspiral / reference / drifts**2, axis=1)
    )


def _log_support(odds: Floats, starts: NDArray[np.intp]) -> Floats:
    if not len(starts):
        return odds
    sizes = np.diff(starts, append=len(odds))
    return np.repeat(np.logaddexp.reduceat(odds, starts) - np.maximum.reduceat(odds, starts), sizes)
