"""Whole runs on a toy problem. Numbers in brackets are faults reported against peer systems."""

import json
import sqlite3
import threading
from contextlib import closing

import attrs
import pytest

import chirpsmith
from chirpsmith import hooks
from chirpsmith.discovery.folders import locked
from chirpsmith.discovery.records import Intent, Request, Score, Status
from chirpsmith.discovery.sandbox import Sandbox
from chirpsmith.errors import BackendError, DataError, ProgramError, SettingsError
from tests.support import toy
from tests.support.servers import chat
from tests.support.toy import history, reply_with, rows

pytestmark = pytest.mark.usefixtures("toy_plugins")

PRICED = {"llm.input_price": 1000, "llm.output_price": 1000, "llm.max_tokens": 50}


def discover(out, budget=30, settings=None, **arguments):
    settings = toy.SEARCH_ALONE | (settings or {})
    return chirpsmith.discover(
        problem="curve", out=out, budget=budget, settings=settings, **arguments
    )


@pytest.fixture
def with_model(server):
    server.answer = lambda call: chat(toy.modelled_reply(call))

    def run(out, budget=30, settings=None, **arguments):
        address = {"llm.base_url": server.url, "sandbox.unconfined": True}
        return discover(out, budget, address | (settings or {}), llm="openai:toy", **arguments)

    return run


@pytest.fixture
def scripted(server, with_model, tmp_path):
    """A sequential run whose programs come from a list of replies. Gives each result."""

    def run(replies, settings=None):
        queue = list(replies)

        def answer(call):
            reply = queue.pop(0) if "whole program" in str(call.body) else "A note."
            return chat(reply) if isinstance(reply, str) else reply

        server.answer = answer
        sequential = {"engine.window": 1, "strategy.reflection": False, **(settings or {})}
        budget = sequential.pop("budget", len(replies) + 1)
        return with_model(tmp_path / "run", budget, sequential).history

    return run


def offering(kind, name, cls):
    class Offer:
        @hooks.hookimpl
        def chirpsmith_components(self):
            return [(kind, name, cls)]

    return hooks.listening(Offer())


def test_the_symbolic_search_improves_on_the_seed_within_its_budget(tmp_path):
    summary = discover(tmp_path, 60)
    facts = json.loads((tmp_path / "summary.json").read_text(), parse_constant=pytest.fail)  # [14]
    assert (facts["evaluations"], facts["proposer"], facts["cost_usd"]) == (60, "symbolic", 0)
    gain, error = summary.lead_over("seed")
    assert gain > 2 * error
    assert (tmp_path / "best.py").read_text() == summary.winner.source


def test_history_follows_the_seed_and_not_the_workers(tmp_path):  # [19]
    for name, seed, workers in (("a", 1, 1), ("b", 1, 3), ("c", 2, 1)):
        discover(tmp_path / name, seed=seed, workers=workers)
    assert history(tmp_path / "a") == history(tmp_path / "b") != history(tmp_path / "c")


def test_a_request_sees_results_up_to_its_number_less_the_window(tmp_path):
    seen = {}

    @attrs.define
    class Watcher:
        told: int = attrs.field(init=False, default=-1)

        def ask(self, turn):
            seen[turn.number] = self.told
            return Request("new", Intent.CREATE)

        def tell(self, result):
            assert result.number == self.told + 1
            self.told = result.number

    with offering("strategy", "watcher", Watcher):
        discover(tmp_path, 12, {"engine": {"window": 3, "attempts": 1}}, strategy="watcher")
    assert seen == {number: max(number - 3, 0) for number in range(1, 12)}


def test_model_calls_overlap(server, with_model, tmp_path):
    together = threading.Barrier(3, timeout=30)

    def answer(call):
        if "Write variant" in str(call.body):
            together.wait()
        return chat(toy.modelled_reply(call))

    server.answer = answer
    with_model(tmp_path, 4, {"engine.window": 3, "llm.retries": 0})
    assert not together.broken


def test_resuming_adds_nothing_and_a_larger_budget_keeps_the_past(server, with_model, tmp_path):
    with_model(tmp_path, 20)
    before, calls = history(tmp_path), len(server.calls)
    with_model(tmp_path, 20)  # [17]
    assert with_model(tmp_path, 5).evaluations == 20
    assert (history(tmp_path), len(server.calls)) == (before, calls)
    assert with_model(tmp_path, 45).evaluations == 45
    assert history(tmp_path)[1][: len(before[1])] == before[1]


def test_resuming_with_other_settings_says_what_differs(with_model, tmp_path):  # [18]
    with_model(tmp_path, 2)
    with pytest.raises(SettingsError, match=r"reflector\.model was 'toy' and is 'other'"):
        with_model(tmp_path, 2, reflector="openai:other")
    with pytest.raises(SettingsError, match=r"data\.seed was 0 and is 1"):
        with_model(tmp_path, 2, {"data.seed": 1})


def test_replay_repeats_a_run_without_the_model(server, with_model, tmp_path):
    with_model(tmp_path / "live", settings=PRICED | {"budget.usd": 1000})
    calls, source = len(server.calls), f"replay:{tmp_path / 'live'}"
    assert discover(tmp_path / "again", llm=source, unconfined=True).cost_usd == 0
    assert (history(tmp_path / "again"), len(server.calls)) == (history(tmp_path / "live"), calls)
    with pytest.raises(BackendError, match="has no reply"):
        discover(tmp_path / "again", 40, llm=source, unconfined=True)


def test_the_dollar_cap_is_never_passed_and_can_be_raised(with_model, tmp_path):
    capped = with_model(tmp_path / "capped", 15, PRICED | {"budget.usd": 4})
    assert "budget.usd" in capped.stopped
    assert 0 < capped.cost_usd <= 4
    for name in ("capped", "free"):
        with_model(tmp_path / name, 15, PRICED | {"budget.usd": 1000})
    assert history(tmp_path / "capped")[:3] == history(tmp_path / "free")[:3]


def test_the_time_limit_is_checked_before_each_call(server, with_model, tmp_path):
    summary = with_model(tmp_path, settings={"budget.seconds": 0})
    assert ("budget.seconds" in summary.stopped, server.calls) == (True, [])


def test_roles_go_to_their_models_and_test_data_to_none(server, with_model, tmp_path):
    summary = with_model(tmp_path, 25, reflector="openai:thinker")
    roles = rows(tmp_path, "SELECT DISTINCT role, json_extract(reply, '$.model') FROM calls")
    assert sorted(roles) == [("generator", "toy"), ("reflector", "thinker")]
    seed, prompts = summary.baselines["seed"].scores, str([call.body for call in server.calls])
    shown = {split: f"{score.fitness:.5g}" in prompts for split, score in seed.items()}
    assert shown == {"train": True, "validation": False, "test": False}
    tested = rows(tmp_path, "SELECT program FROM finals WHERE split = 'test'")
    assert {program for (program,) in tested} == {"0", str(summary.winner.number)}


def test_a_key_reaches_only_the_provider(server, with_model, tmp_path, monkeypatch):  # [16]
    key = "dummy-key-0123456789"
    monkeypatch.setenv("OPENAI_API_KEY", key)
    program = reply_with("float(str(__import__('os').environ))")
    server.answer = lambda call: chat(f"You sent {call.headers['authorization']}\n{program}")
    with_model(tmp_path, 3)
    assert server.calls[0].headers["authorization"] == f"Bearer {key}"
    assert not any(key.encode() in path.read_bytes() for path in tmp_path.iterdir())


def test_a_reflector_on_another_server_inherits_no_key(server, with_model, tmp_path, monkeypatch):
    monkeypatch.setenv("DUMMY_KEY", "dummy-key-0123456789")
    other = {"model": "thinker", "base_url": f"{server.url}/other"}
    with_model(tmp_path, 2, {"llm.api_key_env": "DUMMY_KEY", "reflector": other})
    keyed = [(call, "dummy" in call.headers["authorization"]) for call in server.calls]
    assert not any(has_key and call.path.startswith("/other") for call, has_key in keyed)
    sent = {(call.body["model"], has_key) for call, has_key in keyed if call.body}
    assert sent == {("toy", True), ("thinker", False)}


def test_a_provider_failure_stops_the_run_and_costs_no_candidate(server, with_model, tmp_path):
    working = server.answer
    server.answer = lambda call: working(call) if len(server.calls) < 12 else (401, {})
    with pytest.raises(BackendError, match="Check the key"):
        with_model(tmp_path / "broken", 15)
    server.answer = working
    for name in ("broken", "whole"):
        with_model(tmp_path / name, 15)
    assert history(tmp_path / "broken") == history(tmp_path / "whole")


def test_a_repair_is_shown_the_traceback_and_is_charged(server, scripted):
    results = scripted([reply_with("x / zero"), reply_with("3 * x")])
    assert [r.status for r in results] == [Status.SCORED, Status.FAILED, Status.SCORED]
    assert results[2].request is results[1].request
    assert "NameError: name 'zero' is not defined" in server.calls[1].body["messages"][1]["content"]
    assert len(server.calls) == 3, "only the program that survives is described"


@pytest.mark.parametrize(
    ("reply", "status", "error"),
    [
        (chat(reply_with("3 * x"), finish="length"), Status.INVALID, "cut off"),  # [1]
        ("I would use a parabola.", Status.INVALID, "no code block"),  # [2]
        (reply_with("3 *"), Status.INVALID, "SyntaxError"),
        (reply_with("1 / 0"), Status.FAILED, "ZeroDivisionError"),  # [12]
        (reply_with("x * float('nan')"), Status.FAILED, "not finite"),  # [15]
        (reply_with("'an error message'"), Status.FAILED, "ValueError"),  # [13]
        (reply_with("-9 * x"), Status.SCREENED, "first-stage"),
    ],
)
def test_a_failure_has_no_score_and_never_wins(scripted, tmp_path, reply, status, error):
    _, result = scripted([reply])
    assert (result.status, result.score) == (status, None)
    assert error in result.error
    assert (tmp_path / "run/best.py").read_text() == toy.SEED


def test_an_unchanged_program_is_asked_for_again_and_not_scored(scripted):  # [2]
    same = reply_with("(1.0*x)  # new!")
    results = scripted([same, reply_with("2 * x"), same, same], {"budget": 3})
    assert [r.status for r in results] == [Status.SCORED, Status.SCORED, Status.DUPLICATE]


def test_a_timeout_after_the_first_stage_ends_the_request(scripted):  # [8, 10, 11]
    first = float(toy.Points("", 0).inputs(0)["x"][0])
    sleeper = reply_with(f"3 * x if x[0] == {first!r} else __import__('time').sleep(600)")
    results = scripted([sleeper, reply_with("3 * x")], {"sandbox.seconds": 1})
    assert (results[1].status, results[1].score) == (Status.TIMEOUT, None)
    assert results[2].request is not results[1].request


def test_the_run_survives_a_slow_seed_and_a_generation_of_failures(scripted):  # [20]
    slow = {"problem.seed_program": "def fit(x):\n  while True: pass", "sandbox.seconds": 0.5}
    results = scripted([reply_with("(")] * 26 + [reply_with("3 * x")], slow)
    assert (results[0].status, results[-1].status) == (Status.TIMEOUT, Status.SCORED)


def test_a_run_in_which_nothing_scores_says_so(tmp_path):
    with pytest.raises(ProgramError, match=r"(?s)No program earned a score.*KeyError"):
        discover(tmp_path, 1, {"problem.seed_program": "def fit(x): raise KeyError"})


def test_giving_up_cases_that_the_seed_secures_is_rejected(scripted):
    @attrs.frozen
    class Gated:
        def score(self, output, truth):
            cases = tuple(index for index, value in enumerate(output) if value > 0)
            return Score(output.mean(), 0, solved=cases, secured=cases)

    with offering("metric", "gated", Gated):
        _, result = scripted([reply_with("50 * x * (x > 0.5)")], {"metric.name": "gated"})
    assert (result.status, result.score) == (Status.REJECTED, None)


def test_validation_picks_the_winner(scripted, tmp_path):
    train = [float(toy.Points("", 0).inputs(index)["x"][0]) for index in range(4)]
    memoriser = reply_with(f"(3 * x + x**2) * (x[0] in {train})")
    results = scripted([reply_with("4.5 * x"), memoriser])
    assert results[2].fitness > results[1].fitness
    assert "4.5" in (tmp_path / "run/best.py").read_text()


def test_only_a_model_needs_confinement(server, tmp_path, monkeypatch):
    real = Sandbox.layers
    monkeypatch.setattr(Sandbox, "layers", property(lambda self: real.fget(self)[:0]))
    assert discover(tmp_path / "symbolic", 3).confinement == ()
    with pytest.raises(SettingsError, match="--unconfined"):
        discover(tmp_path / "model", 3, {"llm.base_url": server.url}, llm="openai:toy")
    assert not server.calls


def test_a_misspelt_setting_is_refused_before_any_work(tmp_path):
    with pytest.raises(SettingsError, match=r"strategy\.reflection"):
        discover(tmp_path / "run", settings={"strategy.reflexion": False})
    assert not (tmp_path / "run").exists()


def test_an_edited_best_program_is_kept(tmp_path):
    discover(tmp_path, 3)
    (tmp_path / "best.py").write_text("# my own work\n")
    discover(tmp_path, 3)
    assert [path.read_text() for path in tmp_path.glob("best-edited-*")] == ["# my own work\n"]


def test_a_folder_in_use_or_from_a_later_release_is_refused(tmp_path):
    with locked(tmp_path), pytest.raises(DataError, match="Another process"):
        discover(tmp_path, 1)
    discover(tmp_path, 1)
    with closing(sqlite3.connect(tmp_path / "run.db")) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(DataError, match="schema version 99"):
        discover(tmp_path, 1)
