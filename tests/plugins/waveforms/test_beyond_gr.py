import re
import runpy
from pathlib import Path

import h5py
import lal
import lalsimulation
import numpy as np
import pytest
import scipy.fft

import chirpsmith
from chirpsmith import testing
from chirpsmith.errors import SettingsError
from chirpsmith.gw.simulation.noise import psd_choices
from chirpsmith.gw.simulation.signals import project
from chirpsmith.gw.sources import SOLAR_MASS_SECONDS
from chirpsmith_plugins.waveforms.beyond_gr import TERMS

SOURCE = {"mass1": 12.0, "mass2": 9.0}


def load(**settings):
    return chirpsmith.load("waveform", "beyond-gr", **settings)


def test_the_contract():
    testing.check_waveform(load(dchi3=0.2))


def test_without_a_deformation_it_is_general_relativity():
    usual, f, t = (
        chirpsmith.load("waveform", "pycbc"),
        np.arange(2049) / 4,
        np.arange(-512, 50) / 1024,
    )
    assert np.array_equal(load().frequency_domain(SOURCE, f), usual.frequency_domain(SOURCE, f))
    ours, lals = (np.array(each.time_domain(SOURCE, t)) for each in (load(), usual))
    assert np.abs(ours - lals).max() < 0.02 * np.abs(lals).max()


@pytest.mark.parametrize("approximant", ["IMRPhenomXPHM", "IMRPhenomXAS", "IMRPhenomPv2"])
@pytest.mark.parametrize("name", TERMS)
def test_the_inspiral_gains_that_share_of_one_term_of_lals_series(approximant, name):
    f, order = np.linspace(22, 60, 400), TERMS[name][0]
    modes = {"modes": [22]} if approximant == "IMRPhenomXPHM" else {}
    deformed, plain = (
        load(approximant=approximant, **modes, **change).frequency_domain(SOURCE, f)[0][0]
        for change in ({name: 0.1}, {})
    )
    series = lalsimulation.SimInspiralTaylorF2AlignedPhasing(12, 9, 0, 0, lal.CreateDict())
    speed = np.cbrt(np.pi * 21 * SOLAR_MASS_SECONDS * f)
    term = series.vlogv[order] * np.log(speed) if name[-1] == "l" else series.v[order]
    if order == 6 and "X" in approximant:  # whose logarithm is of M f, and not of pi M f
        term += series.vlogv[6] * np.log(np.pi) / 3 * (-1 if name == "dchi6l" else 1)
    expected = -0.1 * (series.v[0] if name == "dchi1" else term) * speed ** (order - 5)

    def bend(phase):  # time and phase offsets are conventions
        return phase - np.polyval(np.polyfit(f, phase, 1), f)

    found = bend(np.unwrap(np.angle(deformed / plain)))
    assert found == pytest.approx(bend(expected), abs=0.02 * np.abs(bend(expected)).max())


def test_a_model_that_would_ignore_the_deformation_is_refused():
    with pytest.raises(SettingsError, match="approximant"):
        load(approximant="IMRPhenomT", dchi3=1)


@pytest.mark.parametrize("change", [{"dchi3": -6}, {"dchi3": 6}, {"dchi0": 2}, {"dchi7": 20}])
def test_an_injection_has_room_for_a_longer_inspiral(change):
    waveform, psds = (
        load(approximant="IMRPhenomXAS", **change),
        {"H1": psd_choices("H1", 3, None)[0]},
    )
    angles = ("ra", "dec", "polarization", "inclination", "coa_phase")
    source = dict.fromkeys([*angles, *(f"spin{b}{axis}" for b in "12" for axis in "xyz")], 0.0)
    source |= SOURCE | {"distance": 1.0, "tc": 1e9 + 200}
    (signal,) = project({k: np.array([v]) for k, v in source.items()}, waveform, psds, 10**9)[0][
        "H1"
    ]
    times = (signal.first + np.arange(len(signal.samples))) / 2048 - 200
    f = scipy.fft.rfftfreq(256 * 2048, 1 / 2048)
    spectrum = waveform.frequency_domain(SOURCE, f)[0][0] * np.clip((f - 20) / 2, 0, 1)
    roomy = scipy.fft.fftshift(scipy.fft.irfft(spectrum))

    def quantiles(strain, when):
        energy = np.cumsum(strain.astype(float) ** 2)
        return np.interp([0.05, 0.5, 0.95], energy / energy[-1], when)

    expected = quantiles(roomy, np.arange(len(roomy)) / 2048 - 128)
    assert quantiles(signal.samples, times) == pytest.approx(expected, abs=0.3)


def test_simulate_takes_it(tmp_path):
    strains = []
    for value in (0, 0.5):
        waveform = {"waveform": {"name": "beyond-gr", "dchi2": value}}
        data = chirpsmith.simulate(tmp_path / str(value), hours=0.03, settings=waveform)
        strains.append(data.strain("foreground").segments[0].read(0))
    assert not np.array_equal(*strains)
    with h5py.File(data.folder / "injections.hdf") as file:
        assert '"dchi2": 0.5' in file.attrs["settings"]


def test_the_example_loses_strongly_deformed_signals(tmp_path, monkeypatch, capsys):
    pytest.importorskip("torch")
    words = ["--seconds=300", "--far=20000", "--snr=10", "--values", "0", "3", "--pipelines=mfcnn"]
    monkeypatch.setattr("sys.argv", ["beyond_gr.py", *words, f"--out={tmp_path / 'found.png'}"])
    runpy.run_path(Path(__file__).parents[3] / "examples/beyond_gr.py", run_name="__main__")
    usual, deformed = map(int, re.findall(r"mfcnn (\d+)%", capsys.readouterr().out))
    assert usual > 80 > deformed and (tmp_path / "found.png").exists()
