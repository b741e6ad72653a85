"""Sources as each detector records them."""

import math
from collections.abc import Mapping

import numpy as np
import scipy.fft

from chirpsmith.gw import detectors
from chirpsmith.gw.filters import ramp
from chirpsmith.gw.psd import Psd
from chirpsmith.gw.simulation.settings import RATE
from chirpsmith.gw.simulation.transients import Transient
from chirpsmith.gw.sources import Table, chirp_mass, chirp_time
from chirpsmith.gw.strain import Floats
from chirpsmith.protocols import WaveformGenerator

TAPER_HZ = 2.0
"""A signal fades in over this band, above the waveform's lowest frequency."""
_AFTER_MERGER_SECONDS = 0.5
_INTRINSIC = (
    *("mass1", "mass2", "distance", "inclination", "coa_phase"),
    *(f"spin{body}{axis}" for body in "12" for axis in "xyz"),
)


def project(
    sources: Table, waveform: WaveformGenerator, psds: Mapping[str, Psd], start: int
) -> tuple[dict[str, list[Transient]], Floats]:
    """Each detector's signals in a segment from GPS `start`, and each optimal network SNR."""
    longitude = sources["ra"] - detectors.sidereal_angle(sources["tc"])
    sky = (longitude, sources["dec"], sources["polarization"])
    responses = {name: np.transpose(detectors.response(name, *sky)) for name in psds}
    power = np.zeros(len(longitude))
    domain = waveform.domain
    lowest, overhangs = domain.f_lower, domain.overhang(sources) if domain.overhang else 0 * power
    inspirals = [chirp_time(m, lowest) for m in chirp_mass(sources["mass1"], sources["mass2"])]
    needed = 1.2 * np.array(inspirals) + 2.5 + 2 * overhangs
    durations = np.array([scipy.fft.next_fast_len(math.ceil(t), True) for t in needed])
    found: dict[str, dict[int, Transient]] = {name: {} for name in psds}
    for seconds in np.unique(durations):
        frequencies = scipy.fft.rfftfreq(seconds * RATE, 1 / RATE)
        fade = ramp(frequencies, lowest, lowest + TAPER_HZ) * ramp(
            frequencies, RATE / 2, RATE / 2.1
        )
        weights = {name: 4 / seconds / psd.at(frequencies) for name, psd in psds.items()}
        times = np.arange(seconds * RATE) / RATE
        taper = ramp(times, 0, 0.5) * ramp(times, seconds, seconds - 0.25) * RATE
        for row in np.flatnonzero(durations == seconds):
            one = {name: sources[name][row : row + 1] for name in _INTRINSIC}
            plus, cross = waveform.frequency_domain(one, frequencies)
            merger = sources["tc"][row] - start
            first = round((merger + _AFTER_MERGER_SECONDS + overhangs[row] - seconds) * RATE)
            for name in psds:
                f_plus, f_cross, delay = responses[name][row]
                spectrum = (f_plus * plus[0] + f_cross * cross[0]) * fade
                power[row] += np.abs(spectrum) ** 2 @ weights[name]
                spectrum *= np.exp(-2j * np.pi * frequencies * (merger + delay - first / RATE))
                strain = scipy.fft.irfft(spectrum) * taper
                found[name][row] = Transient(first, strain.astype(np.float32))
    return {name: [found[name][row] for row in range(len(power))] for name in psds}, np.sqrt(power)
