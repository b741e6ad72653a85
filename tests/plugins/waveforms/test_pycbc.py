import numpy as np
import pytest

import chirpsmith
from chirpsmith import testing
from chirpsmith.errors import SettingsError

SOURCE = {"mass1": 30.0, "mass2": 20.0, "spin1z": 0.4, "distance": 500.0, "inclination": 0.7}


@pytest.mark.parametrize("approximant", ["IMRPhenomD", "IMRPhenomXPHM"])
def test_the_contract(approximant):
    testing.check_waveform(chirpsmith.load("waveform", "pycbc", approximant=approximant))


@pytest.mark.parametrize(
    "bins", [np.arange(2049), np.arange(100, 900), np.array([400, 90, 1333, 8])]
)
def test_any_grid_gives_lals_values(bins):
    import lal
    import lalsimulation as sim

    masses, spins = (30 * lal.MSUN_SI, 20 * lal.MSUN_SI), (0, 0, 0.4, 0, 0, 0)
    place, grid = (500e6 * lal.PC_SI, 0.7, 0, 0, 0, 0), (0.25, 20, 1024, 20)
    expected = sim.SimInspiralChooseFDWaveform(*masses, *spins, *place, *grid, None, sim.IMRPhenomD)
    generator = chirpsmith.load("waveform", "pycbc", approximant="IMRPhenomD")
    for ours, theirs in zip(generator.frequency_domain(SOURCE, bins / 4), expected, strict=True):
        assert ours[0] == pytest.approx(theirs.data.data[bins], rel=1e-6, abs=0)


def test_a_misspelt_approximant_is_refused_on_loading():
    with pytest.raises(SettingsError, match="Did you mean 'IMRPhenomD'"):
        chirpsmith.load("waveform", "pycbc", approximant="IMRPhenmoD")


@pytest.mark.parametrize(
    ("name", "meant"),
    [("luminosity_distance", "distance"), ("chi_2", "spin2z"), ("coa_phse", "coa_phase")],
)
@pytest.mark.parametrize("plugin", ["pycbc", "beyond-gr", "surrogate"])
def test_a_misnamed_parameter_is_not_left_at_its_default(plugin, name, meant):
    generator = chirpsmith.load("waveform", plugin)
    with pytest.raises(SettingsError, match=f"'{meant}', not '{name}'"):
        generator.frequency_domain({"mass1": 30, "mass2": 20, name: 0.5}, np.arange(99.0))


@pytest.mark.parametrize("method", ["frequency_domain", "time_domain"])
@pytest.mark.parametrize("plugin", ["pycbc", "beyond-gr", "surrogate"])
def test_a_batch_larger_than_the_memory_is_refused(plugin, method):
    sources = {"mass1": np.full(100_000, 30), "mass2": 20}
    with pytest.raises(SettingsError, match="fewer at a time"):
        getattr(chirpsmith.load("waveform", plugin), method)(sources, np.arange(2e6))


def test_a_source_that_crashes_lals_multibanding():
    source = {"mass1": 7.488431803414749, "mass2": 7.342083825236705, "inclination": 1.99}
    source |= {"spin1x": 0.008457535892080877, "spin1y": 0.01542813801926039}
    source |= {"spin1z": 0.07499435111676998, "spin2x": -0.07086223403943723}
    source |= {"spin2y": 0.07953617192202925, "spin2z": -0.2718388954309931}
    generator = chirpsmith.load("waveform", "pycbc", f_lower=18)
    plus, _ = generator.frequency_domain(source, np.fft.rfftfreq(20 * 2048, 1 / 2048))
    assert np.isfinite(plus).all() and plus[0, 360:].all()
