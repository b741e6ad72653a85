"""What earlier releases wrote still opens. See fixtures/README.md."""

import json
import tarfile
from pathlib import Path

import bilby
import numpy as np
import pytest

import chirpsmith
from chirpsmith import testing
from chirpsmith.discovery.store import SCHEMA_VERSION
from chirpsmith.discovery.stored import StoredRun
from chirpsmith.discovery.summary import SUMMARY_VERSION
from chirpsmith.gw import hdf
from chirpsmith.gw.datasets import DataSet
from chirpsmith.gw.triggers import read_events
from chirpsmith_plugins.inference import outputs
from chirpsmith_plugins.studies.study import STUDY_VERSION, Study
from tests.support import lal_truth

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("format-1")
    with tarfile.open(FIXTURES / "format-1.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


def test_each_current_version_has_a_fixture():
    for version in {
        *(SCHEMA_VERSION, SUMMARY_VERSION, STUDY_VERSION),
        *(hdf.FORMAT_VERSION, outputs.FORMAT_VERSION),
    }:
        assert (FIXTURES / f"format-{version}.tar.xz").exists()


def test_a_data_set_and_its_events(stored):
    data, events = DataSet(stored / "set"), read_events(stored / "foreground-events.hdf")
    (segment,) = data.strain("background").segments
    assert (segment.start, segment.duration) == (1238205000, 144)
    assert segment.read(0)[:2] == pytest.approx([-1.70422013e-23, -1.87037456e-22], 1e-6, 0)
    assert data.injections().weighted and len(data.truth().scored()) == 4
    assert events.stat == pytest.approx([4.70437431])
    assert np.abs(data.injections().times - events.time[0]).min() < 0.1
    assert len(read_events(stored / "background-events.hdf")) == 0


def test_a_run_and_a_study(stored):
    run = StoredRun.read(FIXTURES / "run-0.1.0")
    assert run.test_score().fitness == run.summary["best"]["test"]
    study = Study.read(stored / "study")
    assert [arm.label for arm in study.arms] == ["random", "reevo"] and not study.unfinished
    summary = json.loads((stored / "study/runs/reevo/seed-0/summary.json").read_text())
    assert study.arms[1].tested[0].fitness == summary["best"]["test"]


def test_a_posterior(stored):
    result = bilby.read_in_result(str(stored / "posterior.json"))
    assert result.meta_data["chirpsmith"]["median"]["chirp_mass"] == pytest.approx(26.94457)
    assert set(outputs.BILBY_NAMES.values()) <= set(result.posterior)


def test_a_surrogate(stored):
    surrogate = chirpsmith.load("waveform", "surrogate", model=str(stored / "surrogate.npz"))
    source = {"mass1": 50.0, "mass2": 25.0, "spin1z": 0.4}
    hertz, truth = lal_truth.spectrum("IMRPhenomD", source)
    miss = surrogate.frequency_domain(source, hertz)[0][0] - truth
    assert abs(miss).max() < 0.05 * abs(truth).max()


def test_a_network():
    pytest.importorskip("torch")
    pipeline = chirpsmith.load("pipeline", "mfcnn", weights=FIXTURES / "mfcnn-1.npz")
    testing.check_pipeline(pipeline)
    event = pipeline.analyse(testing.simulated_segment(mergers=[30], snr=15)).triggers.loudest(1)
    assert event.stat[0] == pytest.approx(4.315, abs=0.01)


def test_a_neural_posterior(stored):
    pytest.importorskip("sbi")
    from chirpsmith_plugins.inference.neural.network import Network

    network = Network.read(stored / "sbi.npz")
    usual = network.summary_whitener[-1]
    points, density = network.sample(usual, 200, np.random.default_rng(0))
    assert 20 < np.exp(np.median(points[:, 0])) < 36 and np.isfinite(density).all()
