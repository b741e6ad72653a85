"""PyCBC's own waveforms and match, to judge the surrogate by. None of its code is used here."""

import numpy as np
import scipy.fft
from pycbc.filter import optimized_match
from pycbc.psd import aLIGOZeroDetHighPower
from pycbc.types import FrequencySeries
from pycbc.waveform import get_fd_waveform, get_td_waveform
from scipy.signal.windows import hann

from chirpsmith.gw.sources import chirp_mass, chirp_time

APPROXIMANTS = {"IMRPhenomD": "IMRPhenomD", "SEOBNRv4": "SEOBNRv4_opt"}
BAND = (20.0, 1024.0)


def wave(approximant, source, f_lower):
    """Times and plus, at a rate that holds the ringdown."""
    rate = 8192 if source["mass1"] + source["mass2"] < 40 else 4096
    plus, _ = get_td_waveform(approximant=approximant, f_lower=f_lower, delta_t=1 / rate, **source)
    return float(plus.start_time) + np.arange(len(plus)) / rate, plus.numpy()


def transform(times, samples, seconds):
    """From 0 Hz to the top of the band, `1 / seconds` apart."""
    step, hertz = times[1] - times[0], np.arange(int(BAND[1] * seconds) + 1) / seconds
    spectrum = scipy.fft.rfft(samples, round(seconds / step))[: len(hertz)]
    return hertz, spectrum * step * np.exp(-2j * np.pi * hertz * times[0])


def faded(samples, first, count):
    """Zero before sample `first`, and whole from `count` later."""
    window = np.concatenate([np.zeros(first), hann(2 * count)[:count], np.ones(len(samples))])
    return samples * window[: len(samples)]


def spectrum(approximant, source):
    """Frequencies and plus. A time-domain model starts early, and is faded in below the band."""
    inspiral = chirp_time(chirp_mass(source["mass1"], source["mass2"]), BAND[0])
    if approximant.startswith("IMRPhenom"):
        seconds = 2 ** int(np.ceil(np.log2(inspiral + 2)))
        grid = {"delta_f": 1 / seconds, "f_lower": BAND[0], "f_final": BAND[1] + 1}
        plus, _ = get_fd_waveform(approximant=approximant, **grid, **source)
        hertz = np.arange(int(BAND[1] * seconds) + 1) / seconds
        return hertz, plus.numpy()[: len(hertz)]
    times, plus = wave(
        approximant, source, 15.0 if inspiral > 4 else 12.0 if inspiral > 0.5 else 7.0
    )
    count = int(np.searchsorted(times, (times[0] - 1.3 * inspiral) / 2))
    return transform(times, faded(plus, 0, count), 2 ** int(np.ceil(np.log2(1 - times[0]))))


def mismatch(hertz, ours, theirs):
    """Over time and phase, in Advanced LIGO's design noise."""
    psd = aLIGOZeroDetHighPower(len(hertz), hertz[1], 10.0)
    pair = (FrequencySeries(each / abs(each).max(), hertz[1]) for each in (ours, theirs))
    return 1 - optimized_match(*pair, psd, *BAND)[0]


def wave_mismatch(generator, approximant, source):
    """In the time domain, with both waves faded in over the surrogate's first two cycles."""
    times, theirs = wave(approximant, source, 15.0)
    (ours,), _ = generator.time_domain(source, times)
    first, count = int((ours != 0).argmax()), int(0.1 / (times[1] - times[0]))
    seconds = 2 ** int(np.ceil(np.log2(times[-1] - times[first] + 1)))
    (hertz, ours), (_, theirs) = (
        transform(times[first:], faded(each[first:], 0, count), seconds) for each in (ours, theirs)
    )
    return mismatch(hertz, ours, theirs)


def band_hits(generator, source, hertz, theirs):
    """Shaped (2, points): whether the amplitude and phase bands hold PyCBC's spectrum.

    The points are 32 log-spaced frequencies, as far as amplitude times frequency is 1% of its peak.
    """
    bins = np.searchsorted(hertz, np.geomspace(*BAND, 33) - 1e-9)
    loudness = np.where(hertz >= BAND[0], abs(theirs) * hertz, 0)
    bins = bins[loudness[bins] > 0.01 * loudness.max()]
    (ours,), _ = generator.frequency_domain(source, hertz[bins])
    bands = np.concatenate(generator.error_bands(source, hertz[bins[1:]]))
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = theirs[bins] / ours
    return np.array([abs(abs(ratio[1:]) - 1), abs(np.angle(ratio[1:] / ratio[0]))]) <= bands
