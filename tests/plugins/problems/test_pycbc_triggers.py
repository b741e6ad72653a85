"""`ranking` on files that `pycbc_inspiral` wrote. tests/benchmarks/pycbc_triggers.py makes them."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

import chirpsmith
from chirpsmith.errors import ChirpsmithError, DataError
from chirpsmith.gw.detectors import light_travel_time
from chirpsmith.gw.sources import REFERENCE_CHIRP_MASS
from chirpsmith_plugins.problems.ranking import vocabulary
from chirpsmith_plugins.problems.ranking.pycbc import PyCBCSearch, files
from tests.support.toy import SEARCH_ALONE

FILES = Path(__file__).parents[2] / "fixtures/pycbc"
GIVEN = {
    "bank": FILES / "bank.hdf",
    "triggers": FILES / "noise",
    "injection_triggers": FILES / "injected",
    "injections": FILES / "injections.hdf",
    "distribution": "chirp-distance",
    "chunk_seconds": 120,
}


def discover(out, **changes):
    settings = {**SEARCH_ALONE, "problem.pycbc": GIVEN | changes, "engine.audit": 2}
    return chirpsmith.discover(budget=8, out=out, workers=1, settings=settings)


def columns(detector):
    with h5py.File(FILES / f"noise/{detector}-INSPIRAL.hdf") as file:
        return {name: item[()] for name, item in file[detector].items() if hasattr(item, "shape")}


@pytest.fixture(scope="module")
def found():
    search = PyCBCSearch(GIVEN["bank"], (GIVEN["triggers"],), slides=999, chunk_seconds=8192)
    (whole,) = search.coincidences()
    return whole


def test_the_coincidences_and_their_ranking_are_pycbcs(found):
    from pycbc.events import coinc, ranking

    first, second = columns("H1"), columns("L1")
    stats = [ranking.get_newsnr_sgveto_psdvar(triggers) for triggers in (first, second)]
    step, window = found.background_seconds / 999 / 1000, light_travel_time("H1", "L1") + 0.002
    expected = {}
    for template in np.unique(first["template_hash"]):
        ours, theirs = (np.flatnonzero(t["template_hash"] == template) for t in (first, second))
        times = first["end_time"][ours], second["end_time"][theirs]
        for i, j, slide in zip(*coinc.time_coincidence(*times, window, step), strict=True):
            stat = (stats[0][ours[i]] ** 2 + stats[1][theirs[j]] ** 2) / 2
            expected.setdefault((times[0][i], times[1][j], -slide % 1000), []).append(stat)
    exec(vocabulary.NEWSNR_SGVETO, namespace := {})
    places = zip(found.time, found.second_time, found.slide, strict=True)
    rows = sorted(zip(places, namespace["rank"](found.features), strict=True))
    theirs = sorted((place, stat) for place, stats in expected.items() for stat in stats)
    assert len(rows) > 500
    assert [place for place, _ in rows] == [place for place, _ in theirs]
    assert [stat for _, stat in rows] == pytest.approx([stat for _, stat in theirs], rel=1e-4)


def test_a_merged_file_gives_the_same_triggers(tmp_path):
    bank, raw = files.read_bank(GIVEN["bank"]), columns("H1")
    with h5py.File(shutil.copy(FILES / "noise/H1-INSPIRAL.hdf", tmp_path / "m.hdf"), "r+") as file:
        del file["H1/template_hash"]  # as pycbc_coinc_mergetrigs leaves it
        rows = {value: row for row, value in enumerate(bank["template_hash"])}
        file["H1/template_id"] = [rows[value] for value in raw["template_hash"]]
        file["H1/template_boundaries"] = np.zeros(len(rows), int)
    both = [tmp_path / "m.hdf", FILES / "noise/H1-INSPIRAL.hdf"]
    assert len(files.read_triggers(both, bank, 0)["H1"].columns["time"]) == len(raw["snr"])


@pytest.mark.parametrize(
    ("distribution", "power"), [("chirp-volume", 3), ("distance", 1), ("log-distance", 1e-9)]
)
def test_weights_give_the_volume_of_the_shell(tmp_path, distribution, power):
    distances = np.linspace(100.0**power, 300.0**power, 2000) ** (1 / power)
    mass = np.full(2000, 8 * REFERENCE_CHIRP_MASS * 2**0.2)
    with h5py.File(tmp_path / "i.hdf", "w") as file:
        file.update({"tc": np.arange(2000.0), "mass1": mass, "mass2": mass})
        file["distance"] = distances * 8 ** (5 / 6)
    weights = files.read_injections(tmp_path / "i.hdf", distribution)["volume_weight"]
    assert weights.mean() == pytest.approx(4 / 3 * np.pi * (300**3 - 100**3), rel=0.01)


def test_discovery_runs_on_them_and_its_winner_ranks_them(tmp_path, found):
    summary = discover(tmp_path).as_json()
    assert list(summary["baselines"]) == ["seed", "network-snr", "newsnr", "newsnr-sgveto-psdvar"]
    assert "failed" not in summary["statuses"]
    assert 100 < summary["baselines"]["newsnr"]["test"] < 300  # of injections from 30 to 300 Mpc
    assert "unfamiliar" not in summary["audit"]
    winner = chirpsmith.load("pipeline", "program", path=tmp_path / "best.py")
    assert len(found.ranked(winner.rank(found.features)).background) > 100
    with pytest.raises(DataError, match=r"needs features that this search lacks: .*snr_h1"):
        winner.rank({"delay": np.zeros(3)})


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"injections": None}, r"set problem\.pycbc\.injections"),
        ({"distribution": None}, "uniform in"),
        ({"bank": FILES / "noise/H1-INSPIRAL.hdf"}, "as PyCBC's bank"),
        ({"triggers": FILES / "bank.hdf"}, "holds no PyCBC triggers"),
        ({"triggers": FILES / "noise/H1-INSPIRAL.hdf"}, "two detectors"),
        ({"triggers": FILES / "injected"}, "among both"),
    ],
)
def test_unfit_files_are_named(changes, words):
    given = {key: value for key, value in (GIVEN | changes).items() if value}
    problem = chirpsmith.load("problem", "ranking", pycbc=given)
    with pytest.raises(ChirpsmithError, match=words):
        problem.pycbc.prepared(problem.strain, [])


def test_another_bank_is_refused():
    bank = files.read_bank(GIVEN["bank"])
    bank["template_hash"] += 1
    with pytest.raises(DataError, match="not made with this bank"):
        files.read_triggers([FILES / "noise/H1-INSPIRAL.hdf"], bank, 0)
