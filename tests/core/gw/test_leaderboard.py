import json
import subprocess
import sys

import attrs
import numpy as np
import pytest

import chirpsmith
from chirpsmith.errors import DataError, SettingsError
from chirpsmith.gw.datasets import DataSet
from chirpsmith.gw.leaderboard.costs import measure_cost
from chirpsmith.gw.triggers import Analysis, Triggers
from chirpsmith_plugins.pipelines.spectrogram import Spectrogram


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return chirpsmith.simulate(tmp_path_factory.mktemp("set"), hours=0.3, dataset=1).folder


def test_one_table_and_one_plot_hold_each_pipelines_own_score(folder, tmp_path):
    (tmp_path / "leaderboard.png").write_text("mine")
    (tmp_path / "broken.py").write_text("def pipeline(h1, l1, times):\n    return 1 / 0\n")
    words = [f"--pipeline={name}" for name in ("spectrogram", "broken.py", "narrow")]
    entry = [f"--set=scoring.entries.narrow.{pair}" for pair in ("name=coherent", "high=150")]
    command = ["score", folder, *words, *entry, "--set=scoring.slides=2", "--unconfined", "--json"]
    output = subprocess.check_output([sys.executable, "-m", "chirpsmith", *command], cwd=tmp_path)
    board = json.loads(output)
    settings = {"pipeline.high": 150, "scoring.slides": 2}
    alone = chirpsmith.score(folder, pipeline="coherent", far=[1000], settings=settings).details
    assert board["far_per_month"] == [1000]
    assert list(board["pipelines"]) == ["narrow", "spectrogram"]
    for key in ("distance_mpc", "distance_error_mpc"):
        assert board["pipelines"]["narrow"][key] == pytest.approx(alone[key])
    assert "ZeroDivisionError" in board["failures"]["broken.py"]
    assert board["published_on_other_data"]["PyCBC"] == {"set": 1, "distance_mpc": [2848]}
    assert board["published_on_other_data"]["MFCNN"]["distance_mpc"] == [None]
    assert (tmp_path / "leaderboard.png").read_text() == "mine"
    assert (tmp_path / board["plot"]).read_bytes().startswith(b"\x89PNG")


def test_memory_is_the_pipelines_and_not_the_callers(folder):
    @attrs.frozen
    class Hoarder(Spectrogram):
        def analyse(self, segment):
            hoard = np.ones(500_000_000 // 8)
            return Analysis(Triggers([], [], []), facts={"sum": sum(hoard.sum() for _ in range(9))})

    strain, _own = DataSet(folder).strain("background"), np.ones(10**8)
    frugal, greedy = (measure_cost(each, strain) for each in (Spectrogram(), Hoarder()))
    assert greedy.memory_bytes - frugal.memory_bytes == pytest.approx(5e8, rel=0.25)


def test_mistakes_are_found_before_any_search(folder, tmp_path):
    with pytest.raises(SettingsError, match="given twice"):
        chirpsmith.leaderboard(folder, ["coherent", "coherent"])
    with pytest.raises(SettingsError, match="mfcn"):
        chirpsmith.leaderboard(tmp_path, ["coherent", "mfcn"])
    (tmp_path / "old.png").touch()
    with pytest.raises(DataError, match="exists"):
        chirpsmith.leaderboard(folder, ["coherent"], plot=tmp_path / "old.png")
