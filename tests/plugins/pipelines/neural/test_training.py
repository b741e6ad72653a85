import shlex

import numpy as np
import pytest

import chirpsmith
from chirpsmith import testing
from chirpsmith.errors import DataError, SettingsError
from chirpsmith.gw.strain_settings import StrainSettings
from chirpsmith.weights import read_weights
from chirpsmith_plugins.pipelines.neural import lessons, trainers
from tests.support.progress import interrupted_at

pytest.importorskip("torch")

QUICK = {"epochs": 3, "stretches": 1, "dataset": 1, "waveform": {"name": "surrogate"}}
SMALL = QUICK | {"templates": 6, "template_waveform": {"name": "surrogate"}}


@pytest.fixture(autouse=True)
def short_stretches(monkeypatch):
    for module in (lessons, trainers):
        monkeypatch.setattr(module, "STRETCH_SECONDS", 128)


def train(name, out, workers=1, **training):
    return chirpsmith.train(name, out, workers=workers, settings={"training": training})


def test_mfcnn_learns_with_another_plugins_templates_and_records_its_command(tmp_path):
    report = train("mfcnn", tmp_path / "own.npz", **SMALL | {"least_snr": 10})
    assert report["found"]["at 1000 a month"] > 0.5
    pipeline = chirpsmith.load("pipeline", "mfcnn", weights=tmp_path / "own.npz")
    testing.check_pipeline(pipeline)
    assert pipeline.analyse(testing.simulated_segment()).facts == {"templates": 6}
    words = shlex.split(pipeline.model().provenance["command"])
    again = chirpsmith.read_settings(None, words[4::2])["training"]
    assert again["template_waveform"] == {"name": "surrogate"} and again["least_snr"] == "10.0"
    assert [path.name for path in tmp_path.iterdir()] == ["own.npz"]


def test_an_interrupted_training_resumes_to_the_same_weights(tmp_path, notices):
    whole, broken = tmp_path / "whole.npz", tmp_path / "broken.npz"
    train("cnn", whole, **QUICK)
    with interrupted_at("Training", 2):
        train("cnn", broken, **QUICK)
    assert not broken.exists()
    with pytest.raises(SettingsError, match="seed was 0 and is 1"):
        train("cnn", broken, **QUICK, seed=1)
    train("cnn", broken, **QUICK)
    assert any(notice.startswith("Resuming after epoch") for notice in notices)
    (_, expected), (_, resumed) = (read_weights(path, "cnn", 1) for path in (whole, broken))
    assert all(np.array_equal(resumed[name], expected[name]) for name in expected)


def test_the_published_form_trains_on_the_users_noise_with_a_second_process(tmp_path):
    noise = chirpsmith.simulate(tmp_path / "set", hours=0.1, dataset=1).folder / "background.hdf"
    settings = QUICK | {"architecture": "published", "noise": [str(noise)], "epochs": 1}
    assert train("mfcnn", tmp_path / "own.npz", workers=2, **settings)["parameters"] == 6898
    assert chirpsmith.load("pipeline", "mfcnn", weights=tmp_path / "own.npz").model().shape == {}


def test_too_little_noise_is_refused(tmp_path):
    noise = chirpsmith.simulate(tmp_path / "set", hours=0.04, dataset=1).folder / "background.hdf"
    with pytest.raises(DataError, match="kept for validation"):
        train("cnn", tmp_path / "own.npz", **QUICK, noise=[str(noise)])


def test_a_lesson_holds_its_signals_at_their_times_and_snrs():
    course = trainers.CNNTrainer(dataset=1, glitches_per_minute=0).course(StrainSettings(), 8.0)
    lesson = course.lesson(0, least_snr=12)
    signals = (lesson.loud.strain - lesson.noise.strain).astype(float)
    power = (signals**2).sum(axis=0) * 2 * lesson.loud.bandwidth / 1024
    for merger, snr in zip(lesson.mergers, lesson.snrs, strict=True):
        first = round((merger - 5) * 1024)
        around = power[first : first + 6 * 1024]
        assert around.sum() ** 0.5 == pytest.approx(snr, rel=0.15)
        assert (first + around.argmax()) / 1024 == pytest.approx(merger, abs=0.1)
    assert lesson.snrs.min() >= 12
    held_out = course.lesson(0, 12, held_out=True)
    assert abs(np.corrcoef(held_out.noise.strain[0], lesson.noise.strain[0])[0, 1]) < 0.02


def test_the_curriculum_starts_loud_and_settles():
    from chirpsmith_plugins.pipelines.neural.loop import Schedule

    snrs = [Schedule(100, 8, 6.0, 0.003).least_snr_at(epoch) for epoch in range(100)]
    assert snrs[0] > 18 and snrs == sorted(snrs, reverse=True) and set(snrs[19:]) == {6.0}
