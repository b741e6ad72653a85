"""The example package, installed and used from outside the checkout."""

import json
import sys
from pathlib import Path

import pytest

from chirpsmith.registry import KINDS
from tests.support.packages import Site

ROOT = Path(__file__).parents[2]
PACKAGE = ROOT / "examples/plugin"
CONFIGS = PACKAGE / "configs"
QUICK = ("--set", "engine.audit=0", "--set", "engine.finalists=1", "--set", "engine.prune_trials=0")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("user"))
    site.install(PACKAGE)
    return site


def test_it_adds_one_plugin_of_each_kind(site, tmp_path):
    before, after = Site(tmp_path).chirpsmith("plugins"), site.chirpsmith("plugins")
    assert {kind: len(after[kind]) - len(before[kind]) for kind in after} == dict.fromkeys(KINDS, 1)


def test_its_own_tests_pass(site):
    alone = ("-p", "no:cacheprovider", "--import-mode=importlib", "-c", PACKAGE / "pyproject.toml")
    assert "5 passed" in site.python("pytest", *alone, PACKAGE / "test_example.py")


def test_a_file_selects_its_problem_metric_strategy_and_proposer(site):
    run = site.chirpsmith("discover", "--config", CONFIGS / "tsp.toml", "--budget", 12, *QUICK)
    chosen = [run[kind] for kind in ("problem", "metric", "strategy", "proposer")]
    assert chosen == ["tsp", "tour-length", "hill-climb", "nudge"]
    assert run["best"]["test"] > run["baselines"]["seed"]["test"]
    assert "hill-climb" in (site.folder / run["out"] / "report.html").read_text()


def test_a_file_selects_its_backend(site):
    reply = "def select_next_node(here, home, left, distances): return min(left)"
    words = json.dumps([sys.executable, "-c", f"print({reply!r})"])
    config = ("--config", CONFIGS / "local-command.toml", "--set", f"llm.words={words}")
    run = site.chirpsmith("discover", *config, "--budget", 2, "--unconfined", *QUICK)
    assert run["statuses"] == {"scored": 2} and reply in run["models"][0]


def test_a_file_selects_its_waveform_and_pipeline(site):
    config = ("--config", CONFIGS / "lensed.toml")
    site.chirpsmith("simulate", *config, "--out", "lensed", "--hours", 0.2)
    score = site.chirpsmith("score", "lensed", *config)
    assert score["found"] > 0.7 * score["injections"]  # unlensed, a few would be


def test_broken_plugins_leave_every_other_command_working(tmp_path):
    site, home = Site(tmp_path), tmp_path / "site/broken-1.dist-info"
    home.mkdir(parents=True)
    (home / "METADATA").write_text("Name: broken\nVersion: 1\n")
    groups = [group for group, _ in KINDS.values()] + ["chirpsmith.commands", "chirpsmith.hooks"]
    (home / "entry_points.txt").write_text("".join(f"[{g}]\nbad = bad:Thing\n" for g in groups))
    (home.parent / "bad.py").write_text("raise RuntimeError('out of order')")
    assert "ablate" in site.python("chirpsmith", "--help")
    assert "bad" in site.chirpsmith("plugins")["strategy"]
    assert site.chirpsmith("simulate", "--out", "set", "--hours", 0.05, "--dataset", 1)["seconds"]
    assert site.chirpsmith("search", "set/background.hdf", "--pipeline", "coherent")["analysed"]
    for words in (["bad"], ["discover", "--strategy", "bad"], ["search", "x", "--pipeline", "bad"]):
        error = site.python("chirpsmith", *words, succeeds=False)
        assert "out of order" in error and "Traceback" not in error
