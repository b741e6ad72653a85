import csv
import json
from pathlib import Path

import pytest

from chirpsmith.cli.main import main
from chirpsmith.errors import BackendError, DataError, SettingsError
from chirpsmith_plugins.studies import ablate, report, tables
from chirpsmith_plugins.studies.design import Design
from tests.support import toy
from tests.support.servers import chat

EXAMPLES = sorted((Path(__file__).parents[3] / "examples/studies").glob("*.toml"))
COMMON = {"problem.name": "curve", "budget.evaluations": 8, "study.seeds": 2, **toy.SEARCH_ALONE}
GRID = {"grid": {"strategy.name": ["random", "reevo"]}}

pytestmark = pytest.mark.usefixtures("toy_plugins")


@pytest.fixture
def quick(monkeypatch):
    monkeypatch.setattr("chirpsmith_plugins.studies.ablation.write_run_report", lambda *_: None)


def paid(server, **settings):
    """Each call costs 5 cents, and may cost 10."""
    server.answer = lambda call: chat(toy.modelled_reply(call))
    model = {"name": "openai", "model": "toy", "base_url": server.url, "max_tokens": 100}
    return COMMON | GRID | {"llm": model | {"input_price": 0, "output_price": 1000}} | settings


def test_the_command_writes_tables_and_reports(tmp_path, capsys):
    (tmp_path / "study.toml").write_text("""
        problem.name = "curve"
        budget.evaluations = 12
        study.seeds = 3
        engine.prune_trials = 2
        [arms."=evo v1.0"]
        strategy = {name = "evo-mcts", variants = 2}
        [arms.control]
        strategy.name = "random"
    """)
    out = tmp_path / "out"
    with pytest.raises(SystemExit, match=r"^0$"):
        main(["ablate", str(tmp_path / "study.toml"), "--out", str(out), "--json"])
    facts = json.loads(capsys.readouterr().out)
    assert [(run["seed"], run["evaluations"]) for run in facts["runs"]] == [
        (seed, 12) for seed in (0, 1, 2, 0, 1, 2)
    ]
    evo, control = ([r["test"] for r in facts["runs"][i : i + 3]] for i in (0, 3))
    assert len(set(control)) == 3
    assert facts["arms"][0]["test_mean"] == pytest.approx(sum(evo) / 3)
    assert facts["differences"][0]["difference"] == pytest.approx(abs(sum(evo) - sum(control)) / 3)
    rows = list(csv.DictReader((out / "runs.csv").open()))
    assert rows[0]["arm"] == "'=evo v1.0" and float(rows[0]["test"]) == evo[0]
    assert len(list(out.glob("runs/*/*/report.html"))) == 6
    assert facts["verdicts"][0] in (out / "report.html").read_text()


def test_a_grid_is_the_product_of_its_lists_and_the_named_arms():
    grid = {"strategy": {"knowledge": [True, False]}, "engine.window": [1, 2]}
    arms = {"a": {"strategy.name": "reevo"}, "b": {}}
    design = Design.read(COMMON | {"grid": grid, "arms": arms}, None)
    assert len(design.arms) == len({arm.folder for arm in design.arms}) == 8
    assert design.arms[3].label == "a, knowledge=false, window=2"
    plan = design.plan(design.arms[3], 1)
    assert (plan.names["strategy"], plan.strategy.knowledge) == ("reevo", False)
    assert (plan.engine.window, plan.engine.seed) == (2, 1)


@pytest.mark.parametrize(
    ("study", "message"),
    [
        ({}, "something to compare"),
        ({"grid": {"strategy.name": "reevo"}}, "must list values"),
        ({"grid": {"strategy.name": ["reevo", "reevo"]}}, "repeated"),
        ({"grid": {"strategy.name": ["reevo", "revo"]}}, "arm 'revo'.*Did you mean 'reevo'"),
        ({"grid": {"budget.evaluations": [5, 50]}}, "equal budgets"),
        ({"grid": {"engine.seed": [1, 2]}}, "study.seeds"),
        ({"grids": {"strategy.name": ["reevo"]}}, "Did you mean 'grid'"),
        ({"arms": [{"strategy.name": "reevo"}]}, "must be a table"),
        ({"arms": {"a": {}, "b": {"strategy.name": "evo-mcts"}}}, "same settings"),
        ({"grid": {f"a.{n}": [1, 2] for n in range(60)}}, "the limit is 10000"),
    ],
)
def test_a_faulty_study_is_refused_before_any_work(study, message, tmp_path):
    with pytest.raises(SettingsError, match=message):
        ablate(COMMON | study, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_one_cap_holds_over_all_runs_and_a_higher_one_resumes(tmp_path, server, notices, quick):
    study = ablate(paid(server, **{"budget.usd": 1.0}), out=tmp_path / "cut", workers=3)
    assert "All runs together may cost $1" in notices[0]
    assert 0.85 < study.cost_usd <= 1.0 and study.cost_usd == pytest.approx(
        0.05 * len(server.calls)
    )
    assert study.unfinished and "unfinished" in (study.folder / "report.html").read_text()
    resumed = ablate(paid(server), out=tmp_path / "cut")
    assert not resumed.unfinished and len(server.calls) == 4 * 7
    whole = ablate(paid(server), out=tmp_path / "whole", workers=1)
    assert tables.rows(resumed) == tables.rows(whole)


def test_a_study_is_replayed_with_each_run_from_its_own_source(tmp_path, server, quick):
    ablate(paid(server, **{"study.seeds": 1}), out=tmp_path / "paid")
    replay = {"llm": {"name": "replay", "source": str(tmp_path / "paid/runs/{run}")}}
    ablate(COMMON | GRID | replay | {"study.seeds": 1}, out=tmp_path / "again")
    for run in ("runs/random/seed-0", "runs/reevo/seed-0"):
        assert toy.history(tmp_path / "again" / run) == toy.history(tmp_path / "paid" / run)


def test_a_dry_run_shows_the_cap_and_does_nothing(tmp_path, server, notices):
    ablate(paid(server), out=tmp_path / "out", dry_run=True)
    assert notices == [
        "2 arms (random; reevo), 2 seeds, 8 evaluations a run. "
        "All runs together may cost $5 (budget.usd)."
    ]
    assert not server.calls and not (tmp_path / "out").exists()


def test_a_wrong_key_stops_every_run(tmp_path, server):
    study = paid(server, **{"engine.window": 1})
    server.answer = lambda call: (401, {"error": {"message": "no"}})
    with pytest.raises(BackendError, match="Check the key"):
        ablate(study, out=tmp_path, workers=2)
    assert len(server.calls) <= 2
    assert "4 of the 4 runs are unfinished" in report(tmp_path).read_text()


def test_a_study_can_grow_but_not_change(tmp_path, quick):
    ablate(COMMON | GRID, out=tmp_path)
    grown = ablate(
        COMMON | GRID, out=tmp_path, settings={"study.seeds": 3, "budget.evaluations": 9}
    )
    assert [t.evaluations for arm in grown.arms for t in arm.trials] == [9] * 6
    with pytest.raises(SettingsError, match="cannot be lowered"):
        ablate(COMMON | GRID, out=tmp_path)
    with pytest.raises(SettingsError, match=r"engine\.window was 4 and is 1"):
        ablate(COMMON | GRID | {"engine.window": 1}, out=tmp_path)


@pytest.mark.parametrize("name", ["runs.csv", "report.html", "study.json"])
def test_a_file_of_the_users_is_not_replaced(name, tmp_path):
    (tmp_path / name).write_text("[]")
    with pytest.raises(DataError, match=name):
        ablate(COMMON | GRID, out=tmp_path)
    assert (tmp_path / name).read_text() == "[]"


def test_arms_on_different_data_are_not_compared(tmp_path, quick):
    study = ablate(COMMON | {"grid": GRID["grid"] | {"data.seed": [0, 1]}}, out=tmp_path)
    pairs = [{d.leader, d.other} for contest in study.contests for d in contest.differences]
    assert pairs == [{f"random, seed={n}", f"reevo, seed={n}"} for n in (0, 1)]


def test_arms_that_differ_in_nothing_that_matters_cannot_be_told_apart(tmp_path, quick):
    study = ablate(COMMON | {"grid": {"strategy.knowledge": [True, False]}}, out=tmp_path)
    assert study.contests[0].verdict == "No arm can be told apart from any other on test data."


@pytest.mark.parametrize("file", EXAMPLES, ids=lambda path: path.name)
def test_an_example_study_is_ready_to_run(file, monkeypatch):
    for name in ("OPENAI_API_KEY", "DEEPSEEK_API_KEY", "ANTHROPIC_API_KEY"):
        monkeypatch.setenv(name, "dummy")
    assert len(Design.read(file, None).arms) > 1
