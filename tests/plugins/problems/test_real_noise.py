"""Discovery on a user's strain files: here, simulated noise in GWOSC's layout."""

import csv

import numpy as np
import pytest

import chirpsmith
from chirpsmith import hooks
from chirpsmith.discovery.plan import Plan
from chirpsmith.discovery.settings import DataSettings
from chirpsmith.discovery.stored import StoredRun
from chirpsmith.errors import ChirpsmithError, DataError, PluginError
from chirpsmith.gw import spans
from chirpsmith.gw.features import Feature
from chirpsmith.gw.simulation.recipes import FIRST_GPS
from chirpsmith.gw.simulation.settings import SimulationSettings
from chirpsmith.testing import simulated_segment
from tests.support.archives import Archive
from tests.support.progress import interrupted_at
from tests.support.toy import SEARCH_ALONE

START = 1242459857 - 200  # GW190521_074359 is 200 s in
RANGES = {"train": (0, 420), "validation": (900, 1200), "test": (420, 900)}
MASKED = [(START + 184, START + 205), (START + 645, START + 652), (START + 1050, START + 1060)]
SMALL_BANK = {"population": "mlgwsc1", "minimal_match": 0.9}


def peak(rows):
    return np.abs(rows.whitened.strain[0, rows.samples(0)])


class Features:
    def __init__(self, *features):
        self.features = features

    @hooks.hookimpl
    def chirpsmith_trigger_features(self):
        return self.features


PEAK = Features(Feature("peak_h1", "the whitened sample at the merger", peak))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    layout = Archive(START, 2, 600, 1024, hardware_injections=[650.5], compression=None)
    folder = layout.write(tmp_path_factory.mktemp("strain"))
    (folder / "vetoes.dat").write_text("{} {}".format(*MASKED[2]))
    return folder


def settings(folder, **problem):
    ranges = {name: [START + a, START + b] for name, (a, b) in RANGES.items()}
    given = {"data.folder": folder, "strain.vetoes": folder / "vetoes.dat"}
    return {**SEARCH_ALONE, **given, "problem": ranges | (problem or {"pipeline.slides": 40})}


def splits(settings):
    plan = Plan.from_sections(chirpsmith.config.sections(settings))
    return plan.problem.splits(plan.data, plan.metric, 1)


def test_splits_keep_to_their_ranges_and_away_from_real_signals(folder):
    masses = []
    for name, split in splits(settings(folder, name="pipeline")).items():
        used = spans.union(chunk.segment for chunk in split.chunks)
        start, end = RANGES[name]
        assert not spans.subtract(used, [(START + start, START + end)])
        assert not spans.intersect(used, MASKED)
        assert spans.seconds(used) > 0.8 * (end - start)
        injections = split.injections[spans.contains(used, split.injections.times)]
        masses += injections.table["mass1"].tolist()
    assert len(set(masses)) == len(masses) > 20


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"test": [START + 400, START + 900]}, "must not overlap"),
        ({"test": []}, "START,END"),
        ({"test": [START + 5000, START + 6000]}, "none of the time asked for"),
        ({"train": [], "validation": [], "test": []}, "needs 8 chunks"),
    ],
)
def test_unfit_ranges_are_refused(folder, changes, words):
    with pytest.raises(ChirpsmithError, match=words):
        splits(settings(folder, name="pipeline", **changes))


def test_preparing_data_resumes_and_gives_the_same(tmp_path, monkeypatch, notices):

    def prepared(cache):
        monkeypatch.setenv("CHIRPSMITH_CACHE", str(tmp_path / cache))
        return source.prepared("any", None, lambda *_: None, 1)[1].times.tolist()

    usual = SimulationSettings(hours=0.06, dataset=1, segment_seconds=100)
    source = chirpsmith.load("problem", "pipeline").source(DataSettings(), usual)
    with interrupted_at("Preparing data", 1):
        prepared("stopped")
    assert prepared("stopped") == prepared("unbroken") != []
    assert sum(notice.startswith("Resuming the data, with 1 of") for notice in notices) == 1


def test_a_veto_is_not_lost_on_a_data_set(tmp_path):
    chirpsmith.simulate(tmp_path / "set", hours=0.03, dataset=1, workers=1)
    (tmp_path / "vetoes.txt").write_text(f"{FIRST_GPS + 20} {FIRST_GPS + 30}")
    with pytest.raises(ChirpsmithError, match="cannot cut the data set"):
        splits({"data.folder": tmp_path / "set", "strain.vetoes": tmp_path / "vetoes.txt"})


def test_a_run_offers_added_features_and_logs_each_use_of_the_test_data(folder, tmp_path, notices):
    def discover(out):
        chirpsmith.discover(budget=3, out=tmp_path / out, workers=1, settings=settings(folder))
        with (tmp_path / out / "test-uses.csv").open() as file:
            return list(csv.DictReader(file))

    with hooks.listening(PEAK):
        assert "peak_h1" in splits(settings(folder))["train"].inputs(0)
        task = chirpsmith.load("problem", "ranking").task()
        assert "- peak_h1: the whitened" in task.interface
        assert "peak_h1" in task.vocabulary.terms[-1].template
        uses = discover("first")
        assert len({use["program"] for use in uses}) == len(uses) >= 1 + len(task.baselines)
        assert START + 420 <= int(uses[0]["start"]) < int(uses[0]["end"]) <= START + 900
        assert discover("first") == uses
        assert not any("used before" in notice for notice in notices)
        discover("second")
    assert sum("used before, by 1 run" in notice for notice in notices) == 1
    assert not StoredRun.read(tmp_path / "first").simulated_noise


def test_a_statistic_that_needs_an_added_feature_says_so(tmp_path):
    source, series = 'def rank(f):\n    return f["peak_h1"]', simulated_segment(32, [16]).series
    options = {"pipeline": tmp_path / "best.py", "settings": {"pipeline": SMALL_BANK}}
    with hooks.listening(PEAK):
        text = chirpsmith.load("problem", "ranking").export(source, {"proposer": "symbolic"})
        options["pipeline"].write_text(text)
        assert 0 < chirpsmith.search(series, **options).triggers.stat.max() < 20
    with pytest.raises(DataError, match="lacks: peak_h1"):
        chirpsmith.search(series, **options)


@pytest.mark.parametrize(
    ("feature", "words"),
    [
        (Feature("delay", "", peak), "taken"),
        (Feature("odd", "", lambda rows: [1.0]), "'odd' must give a finite number for each"),
        (Feature("odd", "", lambda rows: rows.nothing), "'odd' failed: AttributeError"),
    ],
)
def test_a_faulty_feature_is_named(feature, words):
    with hooks.listening(Features(feature)), pytest.raises(PluginError, match=words):
        chirpsmith.load("pipeline", "matched-filter", **SMALL_BANK).analyse(
            simulated_segment(32, [9])
        )
