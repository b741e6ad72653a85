import attrs
import numpy as np
import pytest

import chirpsmith
from chirpsmith.errors import DataError, SettingsError
from chirpsmith.gw.triggers import Triggers, write_events


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    weighted = {"simulation.injections": "weighted"}
    return chirpsmith.simulate(tmp_path_factory.mktemp("set"), hours=0.4, settings=weighted).folder


def test_a_pipeline_scores_as_its_events_files_do(folder, tmp_path):
    files = [tmp_path / "fg.hdf", tmp_path / "bg.hdf"]
    for name, out in zip(("foreground", "background"), files, strict=True):
        chirpsmith.search(folder / f"{name}.hdf", pipeline="spectrogram", out=out)
    direct = chirpsmith.score(folder, pipeline="spectrogram")
    assert direct.fitness > 4 * direct.error
    assert chirpsmith.score(folder, events=files) == direct


def test_slides_reach_lower_rates(folder):
    plain, slid = (
        chirpsmith.score(folder, pipeline="coherent", far=[500], settings={"scoring.slides": n})
        for n in (0, 4)
    )
    assert slid.details["background_seconds"] == 5 * 1440 - 3 * 10
    assert plain.details["distance_mpc"] == [None]
    assert slid.details["distance_mpc"][0] > 80


def test_a_pipelines_own_slides_count(folder):
    from chirpsmith import hooks
    from chirpsmith_plugins.pipelines.spectrogram import Spectrogram

    @attrs.frozen
    class Sliding(Spectrogram):
        def analyse(self, segment):
            loud = Triggers(np.full(500, segment.start + 9.0), np.full(500, 1e9), np.zeros(500))
            return attrs.evolve(super().analyse(segment), background=loud, background_seconds=1e4)

    class Offer:
        @hooks.hookimpl
        def chirpsmith_components(self):
            return [("pipeline", "sliding", Sliding)]

    with hooks.listening(Offer()):
        result = chirpsmith.score(folder, pipeline="sliding")
    assert (result.fitness, result.details["background_seconds"]) == (0, 31440)


def test_mistakes_are_named(folder, tmp_path):
    write_events(tmp_path / "e.hdf", Triggers([5.0], [1.0], [0.1]))
    with pytest.raises(DataError, match="lies in the time of this data set"):
        chirpsmith.score(folder, events=[tmp_path / "e.hdf"] * 2)
    with pytest.raises(DataError, match=r"lacks foreground\.hdf"):
        chirpsmith.score(tmp_path, pipeline="coherent")
    with pytest.raises(SettingsError, match="either"):
        chirpsmith.score(folder)
    with pytest.raises(DataError, match="importance-weighted"):
        chirpsmith.score(folder, pipeline="spectrogram", metric="mlgwsc1")
