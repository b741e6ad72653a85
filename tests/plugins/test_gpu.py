"""Everything that takes `--device cuda` gives what the CPU gives. Skipped without a GPU."""

import numpy as np
import pytest

import chirpsmith
from chirpsmith import testing
from chirpsmith.weights import read_weights
from tests.support.progress import interrupted_at

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

SOURCES = {"mass1": [36.0, 9.0], "mass2": [29.0, 20.0], "spin1z": [0.3, -0.6], "inclination": 0.7}


@pytest.fixture(scope="module")
def segment():
    return testing.simulated_segment(260, [60.3, 190.1], snr=14)


@pytest.mark.parametrize(
    "settings",
    [
        {"name": "matched-filter"},
        {"name": "mfcnn"},
        {"name": "mfcnn", "architecture": "published"},
        {"name": "cnn"},
    ],
    ids=str,
)
def test_a_search_gives_the_same_events(segment, settings):
    sections = {"pipeline": settings | {"conditioning": {"chunk_seconds": 128}}}
    on_cpu, on_gpu = (
        chirpsmith.search(segment.series, device=device, workers=2, settings=sections)
        for device in ("cpu", "cuda")
    )
    for ours, theirs in (
        (on_gpu.triggers, on_cpu.triggers),
        (on_gpu.background, on_cpu.background),
    ):
        assert len(ours) == len(theirs) > 1
        assert ours.time == pytest.approx(theirs.time, abs=1e-6, rel=0)
        assert ours.stat == pytest.approx(theirs.stat, abs=1e-3)


def test_mfcnn_explains_a_trigger(segment, tmp_path):
    chirpsmith.search(segment.series, pipeline="mfcnn", device="cuda", plot=tmp_path / "why.png")
    assert (tmp_path / "why.png").stat().st_size > 10_000


@pytest.mark.parametrize(("single", "tolerance"), [(False, 1e-6), (True, 1e-3)])
@pytest.mark.parametrize(
    ("method", "grid"),
    [("frequency_domain", np.arange(4097) / 4), ("time_domain", np.arange(-4000, 99) / 1024)],
)
def test_the_surrogate_gives_the_same_waveforms(method, grid, single, tolerance):
    generator = chirpsmith.load("waveform", "surrogate")
    ours = torch.stack(getattr(generator.torch("cuda", single), method)(SOURCES, grid))
    expected = np.array(getattr(generator, method)(SOURCES, grid))
    assert np.abs(ours.cpu().numpy() - expected).max() < tolerance * np.abs(expected).max()


@pytest.mark.parametrize("name", ["mfcnn", "cnn"])
def test_a_network_trains_resumes_and_then_runs_on_the_cpu(name, tmp_path, notices):
    out, training = tmp_path / "own.npz", {"epochs": 6, "stretches": 2, "dataset": 1}
    options = {"device": "cuda", "workers": 3, "settings": {"training": training}}
    with interrupted_at("Training", 2):
        chirpsmith.train(name, out, **options)
    report = chirpsmith.train(name, out, **options)
    assert any(notice.startswith("Resuming after epoch") for notice in notices)
    assert report["found"]["at 1000 a month"] > 0.05
    assert "--device cuda" in read_weights(out, name, 1)[0]["provenance"]["command"]
    loud = testing.simulated_segment(mergers=[30], snr=25)
    found = chirpsmith.load("pipeline", name, weights=out).analyse(loud).triggers.loudest(1)
    assert found.time[0] == pytest.approx(loud.start + 30, abs=0.2)


def test_a_surrogate_trains(tmp_path):
    training = {"waveforms": 512, "steps": 100, "banks": 2, "validation": 10, "lightest": 20}
    settings = {"training": training | {"max_mass_ratio": 3, "max_spin": 0.5}}
    report = chirpsmith.train("surrogate", tmp_path / "own.npz", device="cuda", settings=settings)
    assert report["mismatch"]["worst"] < 1e-3


def test_a_neural_posterior_trains(tmp_path):
    pytest.importorskip("sbi")
    training = {"simulations": 2000, "epochs": 8, "templates": 16, "validation": 60}
    settings = {"training": training, "prior.chirp_mass": (20, 36), "prior.max_mass_ratio": 4}
    report = chirpsmith.train("sbi", tmp_path / "own.npz", device="cuda", settings=settings)
    assert min(report["coverage_of_90%_intervals"].values()) > 0.75
