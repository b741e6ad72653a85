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
