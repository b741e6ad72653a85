"""LAL signals in simulated Gaussian noise, drawn by Bilby's priors and projected by PyCBC."""

import bilby
import numpy as np
import scipy.fft
from pycbc.detector import Detector
from pycbc.waveform import get_fd_waveform
from scipy.stats import combine_pvalues, kstest

from chirpsmith.gw.filters import ramp
from chirpsmith.gw.simulation.noise import GaussianNoise, psd_choices
from chirpsmith.gw.simulation.settings import RATE
from chirpsmith.gw.strain import Series
from chirpsmith_plugins.inference import outputs
from chirpsmith_plugins.inference.estimating import infer
from chirpsmith_plugins.inference.posterior import UnreliableError
from chirpsmith_plugins.inference.prior import Prior

START = 1_240_000_000
RANKED = ("chirp_mass", "mass_ratio", *list(outputs.BILBY_NAMES)[2:], "ra", "dec")
"""Every parameter of a source, once."""
LOUD = {"mass1": 36.0, "mass2": 27.0, "spin1z": 0.3, "spin2z": -0.1, "distance": 900.0}
LOUD |= {"inclination": 0.6, "coa_phase": 1.0, "ra": 2.0, "dec": 0.5, "polarization": 0.4}


def strain_with(source, seconds, seed, approximant="IMRPhenomD"):
    """O3-like H1 and L1 from `START`, holding a source that has its GPS time `tc`."""
    body = {
        k: source[k]
        for k in ("mass1", "mass2", "spin1z", "spin2z", "distance", "inclination", "coa_phase")
    }
    grid = {"delta_f": 1 / seconds, "f_lower": 16.0, "f_ref": 20.0, "f_final": RATE / 2}
    hertz = scipy.fft.rfftfreq(seconds * RATE, 1 / RATE)
    plus, cross = (
        h.numpy()[: len(hertz)] for h in get_fd_waveform(approximant=approximant, **body, **grid)
    )
    series, sky = [], (source["ra"], source["dec"])
    for place, name in enumerate(("H1", "L1")):
        site = Detector(name, reference_time=None)
        f_plus, f_cross = site.antenna_pattern(*sky, source["polarization"], source["tc"])
        delay = source["tc"] - START + site.time_delay_from_earth_center(*sky, source["tc"])
        spectrum = (f_plus * plus + f_cross * cross) * np.exp(-2j * np.pi * hertz * delay)
        signal = scipy.fft.irfft(spectrum * ramp(hertz, 16, 19)) * RATE
        noise = GaussianNoise(psd_choices(name, 3, None)[0], seconds * RATE, (seed, place))[:]
        series.append(Series(name, START, RATE, noise + signal))
    return series


def ranks(number, limits, settings, seconds=128):
    """Where one injection's true values fall in its posterior, and that posterior."""
    gps = START + seconds / 2
    bilby.core.utils.random.seed(number)
    drawn = outputs.bilby_priors(Prior(**limits), gps).sample()
    drawn = bilby.gw.conversion.generate_component_masses(drawn)
    truth = {
        name: float(drawn[outputs.BILBY_NAMES.get(name, name)])
        for name in (*RANKED, "mass1", "mass2")
    }
    settings = {"prior": limits, **settings}
    try:
        posterior = infer(
            strain_with(truth, seconds, number), gps, seed=number, workers=1, settings=settings
        )
    except UnreliableError as error:  # leaving it out would bias the test
        posterior = error.posterior
    return [np.mean(posterior.samples[name] < truth[name]) for name in RANKED], posterior


def p_values(table):
    """Each column's Kolmogorov-Smirnov p-value against the uniform, and Fisher's combination."""
    each = [kstest(column, "uniform").pvalue for column in np.transpose(table)]
    return dict(zip(RANKED, each, strict=True)), combine_pvalues(each).pvalue
