"""The shipped surrogates, against PyCBC and LAL."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import chirpsmith
from chirpsmith import testing
from chirpsmith.errors import DataError, SettingsError
from chirpsmith.weights import read_weights, write_weights
from chirpsmith_plugins.waveforms.surrogate import conventions, validation
from chirpsmith_plugins.waveforms.surrogate.model import SHIPPED, find_model
from tests.support import lal_truth

MODELS = pytest.mark.parametrize("model", list(lal_truth.APPROXIMANTS))
SOURCE = {"mass1": 21.0, "mass2": 33.0, "spin1z": 0.5, "spin2z": -0.3}
PLACED = SOURCE | {"distance": 420.0, "inclination": 2.1, "coa_phase": 0.8}
HERTZ = np.arange(2049) / 4


def surrogate(**settings):
    return chirpsmith.load("waveform", "surrogate", **settings)


def fresh(count):
    extent = find_model("IMRPhenomD").extent
    return validation.fresh_sources(extent, count, np.random.default_rng(77))


def difference(ours, theirs):
    """Relative, with nothing maximised away."""
    return np.linalg.norm(np.subtract(ours, theirs)) / np.linalg.norm(theirs)


@MODELS
@pytest.mark.parametrize("regressor", ["network", "chebyshev"])
def test_the_contract(model, regressor):
    testing.check_waveform(surrogate(model=model, regressor=regressor))


@pytest.mark.parametrize(
    ("model", "median", "worst"), [("IMRPhenomD", 1e-6, 1e-4), ("SEOBNRv4", 1e-5, 1e-3)]
)
def test_mismatches_and_bands_on_fresh_sources(model, median, worst):
    generator, mismatches, hits = surrogate(model=model), [], []
    for source in conventions.rows(fresh(30)):
        hertz, truth = lal_truth.spectrum(lal_truth.APPROXIMANTS[model], source)
        ours = generator.frequency_domain(source, hertz)[0][0]
        mismatches.append(lal_truth.mismatch(hertz, ours, truth))
        hits.append(lal_truth.band_hits(generator, source, hertz, truth))
    assert np.median(mismatches) < median and max(mismatches) < worst
    assert np.hstack(hits).mean(axis=1) == pytest.approx(0.88, abs=0.11)  # 30 sources' scatter


@pytest.mark.parametrize("settings", [{}, {"f_ref": 50.0}, {"f_lower": 15.0, "f_ref": 15.0}])
def test_it_stands_in_for_pycbc_with_the_same_amplitude_phase_and_time(settings):
    pycbc = chirpsmith.load("waveform", "pycbc", approximant="IMRPhenomD", **settings)
    ours, times = surrogate(**settings), np.arange(-1500, 200) / 2048
    assert difference(*(g.frequency_domain(PLACED, HERTZ) for g in (ours, pycbc))) < 0.005
    assert difference(*(g.time_domain(PLACED, times) for g in (ours, pycbc))) < 0.01


@pytest.mark.parametrize("heavier", [1.0, 2.5], ids=["from f_lower", "from ten masses apart"])
def test_the_eob_wave_has_lals_start_amplitude_and_phase(heavier):
    source = PLACED | {"mass1": 21.0 * heavier, "mass2": 33.0 * heavier}
    pycbc, times = (
        chirpsmith.load("waveform", "pycbc", approximant="SEOBNRv4_opt"),
        np.arange(-8192, 400) / 4096,
    )
    ours, theirs = (
        np.array(g.time_domain(source, times)) for g in (surrogate(model="SEOBNRv4"), pycbc)
    )
    starts = [times[(each[0, 0] != 0).argmax()] for each in (ours, theirs)]
    assert starts[0] == pytest.approx(starts[1], abs=0.01)
    both = times > max(starts)
    assert difference(ours[..., both], theirs[..., both]) < 0.1


@given(st.lists(st.floats(-50, 2000), max_size=40))
def test_a_value_does_not_depend_on_the_rest_of_the_grid(grid):
    generator = surrogate()
    for method, points in (
        (generator.frequency_domain, grid),
        (generator.time_domain, np.divide(grid, -1000)),
    ):
        alone = [method(PLACED, point)[1][0, 0] for point in points]
        assert method(PLACED, points)[1][0] == pytest.approx(alone, rel=1e-7, abs=1e-32)


def test_batches_broadcast_and_a_copy_agrees():
    generator, copy = surrogate(), pickle.loads(pickle.dumps(surrogate()))
    plus, _ = generator.frequency_domain({"mass1": 30, "mass2": [10, 40], "spin1x": 0}, range(99))
    assert np.array_equal(plus[1:], copy.frequency_domain({"mass1": 40, "mass2": 30}, range(99))[0])
    assert not plus[:, :20].any() and plus[:, 20:].all()
    assert generator.frequency_domain({"mass1": [], "mass2": []}, HERTZ)[0].shape == (0, len(HERTZ))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"mass1": 4.9}, "masses from 5 to 150"),
        ({"mass1": 151}, "masses from 5 to 150"),
        ({"mass1": 50, "mass2": 6}, "mass ratio up to 8"),
        ({"spin2z": -0.91}, "spins up to 0.9"),
        ({"spin1x": 0.1}, "along the orbital axis"),
        ({"distance": 0}, "positive distance"),
        ({"coa_phase": np.nan}, "finite"),
        ({"mass1": [20, 30], "mass2": [20, 30, 40]}, "equally long"),
        ({"eccentricity": 0.1}, "does not model eccentricity"),
    ],
)
def test_a_source_outside_is_refused(change, cause):
    with pytest.raises(SettingsError, match=cause):
        surrogate().frequency_domain(SOURCE | change, HERTZ)


def test_a_lower_start_raises_the_lightest_mass():
    assert surrogate(f_lower=10).domain.mass == (10, 150)
    with pytest.raises(SettingsError, match="finite"):
        surrogate().time_domain(SOURCE, [0, np.nan])


def test_a_wrong_model_is_refused(tmp_path):
    facts, arrays = read_weights(SHIPPED / "IMRPhenomD.npz", "surrogate", 1)
    assert facts["provenance"]["command"].startswith("chirpsmith train surrogate")
    write_weights(tmp_path / "later.npz", "surrogate", 2, facts, arrays)
    write_weights(tmp_path / "other.npz", "sbi", 1, facts, arrays)
    write_weights(
        tmp_path / "cut.npz", "surrogate", 1, facts, arrays | {"wave_phase.mean": np.ones(3)}
    )
    np.savez(tmp_path / "pickled.npz", chirpsmith=np.array([{}], object))
    causes = {"later": "format 2", "other": "train sbi", "cut": "do not fit", "pickled": "damaged"}
    for name, cause in (causes | {"absent": "no file"}).items():
        with pytest.raises(DataError, match=cause):
            surrogate(model=str(tmp_path / f"{name}.npz"))
    with pytest.raises(SettingsError, match="Did you mean 'SEOBNRv4'"):
        surrogate(model="SEOBNRv")


def test_the_cpu_path_needs_no_torch_and_the_torch_path_no_lal():
    script = """
import sys, chirpsmith
sys.modules.update(lal=None, lalsimulation=None, pycbc=None, torch=None)
generator, source = chirpsmith.load("waveform", "surrogate"), {"mass1": 30, "mass2": 20}
assert generator.frequency_domain(source, [50])[0].all()
try:
    generator.torch()
except chirpsmith.ChirpsmithError as error:
    print(error)
del sys.modules["torch"]
assert generator.torch()(source, [50])[0].all()
"""
    pytest.importorskip("torch")
    assert "chirpsmith[torch]" in subprocess.check_output([sys.executable, "-c", script], text=True)


@MODELS
@pytest.mark.parametrize(("single", "tolerance"), [(False, 1e-7), (True, 5e-4)])
def test_torch_gives_the_kernels_waveforms(model, single, tolerance):
    pytest.importorskip("torch")
    generator = surrogate(model=model)
    sources, module = PLACED | fresh(12), generator.torch(single=single)
    for method, grid in (("frequency_domain", HERTZ), ("time_domain", np.arange(-4000, 99) / 1024)):
        ours = 1e20 * np.array([part.numpy() for part in getattr(module, method)(sources, grid)])
        assert (
            difference(ours, 1e20 * np.array(getattr(generator, method)(sources, grid))) < tolerance
        )
    with pytest.raises(SettingsError, match="spins up to"):
        module(SOURCE | {"spin1z": 0.95}, HERTZ)


@MODELS
@pytest.mark.parametrize(
    ("method", "grid"),
    [("frequency_domain", [25.0, 80, 200]), ("time_domain", [-0.3, -0.02, 0.002])],
)
def test_torchs_gradients_are_the_kernels_differences(model, method, grid):
    torch = pytest.importorskip("torch")
    generator = surrogate(model=model)
    tensors = {
        n: torch.tensor(v, dtype=torch.float64, requires_grad=True) for n, v in PLACED.items()
    }
    getattr(generator.torch(), method)(tensors, grid)[0].real.sum().backward()
    for name, value in PLACED.items():
        low, high = getattr(generator, method)(
            PLACED | {name: value + np.array([-1e-4, 1e-4])}, grid
        )[0]
        assert tensors[name].grad.item() == pytest.approx(
            (high - low).real.sum() / 2e-4, rel=2e-3, abs=0
        )
