"""The black-hole events of network SNR 9.5 or more in the open data, as PyCBC measures them."""

import numpy as np

from chirpsmith.gw.conditioning import Conditioning
from chirpsmith.gw.psd import Psd
from chirpsmith.gw.reading import read_strain
from chirpsmith.gw.simulation.recipes import choose_waveform
from chirpsmith.gw.simulation.signals import project
from chirpsmith.gw.simulation.transients import add_transients
from chirpsmith.gw.strain import Series

EVENTS = [
    ("gwosc_hdf5/*1126259446*", 1126259462.428, 24.1),
    ("gwosc_hdf5/*1128678884*", 1128678900.444, 9.6),
    ("gwosc_hdf5/*1135136334*", 1135136350.649, 12.8),
    ("gwosc_hdf5/*1167559920*", 1167559936.597, 12.7),
    ("gwosc_gwf/*", 1126259462.428, 24.1),
    ("gwosc_txt/*", 1186741861.535, 16.2),
    ("events_1024hz/GW150914.hdf", 1126259462.429, 24.1),
    ("events_1024hz/GW170823.hdf", 1187529256.517, 11.5),
    ("events_1024hz/GW190521_074359.hdf", 1242459857.467, 24.1),
    ("events_1024hz/GW191109_010717.hdf", 1257296855.211, 15.9),
]


def beside_the_loudest_glitch(open_data, offset=5.0, snr=12.0):
    """GW190514_065416's strain with a 35 + 30 solar-mass injection, and its time."""
    (segment,) = read_strain([open_data / "events_1024hz/GW190514_065416.hdf"]).segments
    conditioning, merger = Conditioning(), 1241852049.11 + offset
    gains = np.maximum(conditioning.whiten(segment).response, 1e10)
    noises = [Psd(np.arange(2049) / 4, 1 / (g**2 * conditioning.bandwidth)) for g in gains]
    source = dict.fromkeys([f"spin{body}{axis}" for body in "12" for axis in "xyz"], 0.0)
    source |= {"mass1": 35, "mass2": 30, "distance": 1, "tc": merger, "ra": 1.0, "dec": 0.6}
    source |= {"inclination": 0.4, "coa_phase": 0.0, "polarization": 0.3}
    table = {name: np.array([value], float) for name, value in source.items()}
    psds = dict(zip(segment.detectors, noises, strict=True))
    signals, (natural,) = project(table, choose_waveform({}, 1), psds, segment.start)
    series = []
    for place, name in enumerate(segment.detectors):
        # The signal has nothing above 512 Hz, so every other sample is the same signal.
        added = add_transients(np.zeros(segment.duration * 2048), 0, signals[name])[::2]
        series.append(
            Series(name, segment.start, 1024, segment.read(place) + added * snr / natural)
        )
    return series, merger
