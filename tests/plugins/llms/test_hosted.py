"""The real SDKs against a loopback server. Numbers in brackets are faults of peer systems."""

import threading
import traceback
from types import SimpleNamespace

import pytest

import chirpsmith
from chirpsmith import testing
from chirpsmith.discovery.conversation import Message, Prompt, Stop, Usage
from chirpsmith.errors import BackendError, SettingsError
from chirpsmith_plugins.llms import retrying
from tests.support.servers import chat, claude
from tests.support.toy import SEARCH_ALONE

PROMPT = Prompt((Message("system", "Be brief."), Message("user", "Hello " * 40)))
STREAM = {"Content-Type": "text/event-stream"}
KEY = "dummy-key-0123456789"


def text(words):
    return {"type": "text", "text": words}


GOOD = {"openai": chat("Hi"), "anthropic": claude([text("Hi")])}
each_backend = pytest.mark.parametrize("name", GOOD)


@pytest.fixture
def backend(server, monkeypatch):
    monkeypatch.setattr(retrying, "FIRST_PAUSE_SECONDS", 1e-4)

    def load(name, *answers, model="local", **settings):
        queue = list(answers or [GOOD[name]])
        server.answer = lambda call: queue.pop(0) if len(queue) > 1 else queue[0]
        return chirpsmith.load("llm", name, model=model, base_url=server.url, **settings)

    return load


@pytest.mark.parametrize(
    ("name", "model"), [("openai", "gpt-4o"), ("anthropic", "claude-sonnet-4-5")]
)
def test_the_contract_for_a_priced_model(backend, name, model):
    testing.check_llm(backend(name, model=model), PROMPT)
    assert backend(name, model=model).complete(PROMPT).cost_usd > 0


def test_only_what_was_set_is_sent(backend, server):  # [6, 7]
    backend("openai").complete(PROMPT)
    backend("anthropic").complete(PROMPT)
    assert set(server.calls[0].body) == {"model", "messages"}
    assert set(server.calls[1].body) == {"model", "messages", "system", "max_tokens", "stream"}


@each_backend
def test_a_temperature_of_zero_is_sent_whatever_the_models_name(backend, server, name):  # [7]
    backend(name, model="o3-mini", temperature=0, effort="low", max_tokens=9).complete(PROMPT)
    body = server.calls[0].body
    assert body["temperature"] == 0
    assert body["max_completion_tokens" if name == "openai" else "max_tokens"] == 9
    assert (body.get("reasoning_effort") or body["output_config"]["effort"]) == "low"


@each_backend
def test_a_bad_request_is_not_retried(backend, server, name):  # [6]
    with pytest.raises(BackendError, match="no temperature here"):
        backend(name, (400, {"error": {"message": "no temperature here"}})).complete(PROMPT)
    assert len(server.calls) == 1


@each_backend
def test_rate_limits_and_server_errors_are_retried(backend, name):
    soon = {"Retry-After-Ms": 5}
    assert backend(name, (429, {}, soon), (500, {}, soon), GOOD[name]).complete(PROMPT).text == "Hi"


NOTHING = {
    "openai": [(200, b""), (200, {}), (200, {"choices": []}), chat("", usage={}), chat(None)],
    "anthropic": [
        (200, b"", STREAM),
        (200, b'event: error\ndata: {"error": {"type": "overloaded_error"}}\n\n', STREAM),
        claude([text("Half a rep")], stop=None),
        claude([]),
    ],
}


@each_backend
def test_a_long_outage_of_every_kind_is_sat_out(backend, server, notices, name):
    cut_off = (200, b"{", {"Content-Length": 99})
    outage = [(429, {}), (500, {}), (503, b"<html>"), (529, {}), cut_off, *NOTHING[name]]
    assert backend(name, *outage, GOOD[name]).complete(PROMPT).text == "Hi"
    assert len(notices) == len(outage) and "Trying again" in notices[0]


@pytest.mark.parametrize("body", [[], {"choices": [{}]}, {"choices": "none"}, chat(7)[1]])
def test_a_malformed_answer_is_asked_for_again(backend, body):
    assert backend("openai", (200, body), GOOD["openai"]).complete(PROMPT).text == "Hi"


def test_a_mistyped_port_or_key_is_named(monkeypatch):
    local = {"model": "local", "api_key_env": "OPENAI_API_KEY"}
    monkeypatch.setenv("OPENAI_API_KEY", f"\u201c{KEY}\u201d")
    with pytest.raises(SettingsError, match="perhaps a port"):
        chirpsmith.load("llm", "openai", base_url="http://localhost:8O00/v1", **local)
    with pytest.raises(SettingsError, match="curly quote"):
        chirpsmith.load("llm", "openai", base_url="http://localhost:8000/v1", **local)


def test_a_model_may_be_changed_until_it_has_answered(server, toy_plugins, tmp_path):
    def discover(model):
        settings = {**SEARCH_ALONE, "llm.base_url": server.url}
        options = {"problem": "curve", "budget": 2, "out": tmp_path, "settings": settings}
        chirpsmith.discover(llm=f"openai:{model}", **options)

    server.answer = lambda call: (404, {"error": {"message": "no such model"}})
    with pytest.raises(BackendError, match="no such model"):
        discover("lcoal")
    server.answer = lambda call: chat("```python\ndef fit(x):\n    return x\n```")
    discover("local")
    with pytest.raises(SettingsError, match=r"llm\.model was 'local'"):
        discover("other")


@each_backend
def test_silence_is_sat_out(backend, server, name):
    model, answered = backend(name, timeout=0.2), threading.Event()

    def answer(call):
        if len(server.calls) == 1:
            answered.wait(30)
        return GOOD[name]

    server.answer = answer
    assert model.complete(PROMPT).text == "Hi" and len(server.calls) > 1
    answered.set()


def test_pauses_double_unless_the_server_names_one(backend, monkeypatch):
    monkeypatch.setattr(retrying, "FIRST_PAUSE_SECONDS", 20)
    model = backend("openai", (500, {}), (429, {}, {"Retry-After": 7}), (500, {}), retries=3)
    monkeypatch.setattr(retrying, "time", SimpleNamespace(sleep=(pauses := []).append))
    with pytest.raises(BackendError, match="the same command resumes"):
        model.complete(PROMPT)
    assert 15 <= pauses[0] <= 20 and pauses[1] == 7 and 45 <= pauses[2] <= 60 and len(pauses) == 3


def test_empty_replies_are_paid_for_within_the_bound(backend):
    blank, prices = chat(""), {"input_price": 1e6, "output_price": 0}  # $100 a call, $281 at most
    assert backend("openai", blank, chat("Hi"), **prices).complete(PROMPT).cost_usd == 200
    reply = backend("openai", blank, **prices).complete(PROMPT)
    assert (reply.text, reply.cost_usd) == ("", 200)


def test_an_account_without_credit_is_not_retried(backend, server):
    with pytest.raises(BackendError, match="out of credit"):
        backend("openai", (429, {"error": {"code": "insufficient_quota"}})).complete(PROMPT)
    assert len(server.calls) == 1


@each_backend
def test_a_wrong_key_stops_a_run_before_its_data_is_made(server, monkeypatch, tmp_path, name):
    monkeypatch.setenv(f"{name.upper()}_API_KEY", KEY)
    monkeypatch.setenv("CHIRPSMITH_CACHE", str(tmp_path))
    server.answer = lambda call: (401, {"error": {"message": "no"}})
    with pytest.raises(BackendError, match="Check the key"):
        chirpsmith.discover(
            llm=f"{name}:local", out=tmp_path / "run", settings={"llm.base_url": server.url}
        )
    assert not list(tmp_path.iterdir())


@each_backend
def test_a_key_that_may_not_list_models_is_not_refused(backend, server, monkeypatch, name):
    monkeypatch.setenv(f"{name.upper()}_API_KEY", KEY)
    backend(name, (401, {}), (400, {})).check_key()
    assert [call.body and call.body["messages"] for call in server.calls] == [None, []]


@each_backend
def test_an_overlong_prompt_costs_one_reply_and_not_the_run(backend, name):
    answer = (400, {"error": {"message": "prompt is too long: 9 tokens > 8 maximum"}})
    assert backend(name, answer).complete(PROMPT).stop is Stop.TRUNCATED


@each_backend
def test_an_answer_that_is_no_reply_stops_the_run(backend, name):
    with pytest.raises(BackendError):
        backend(name, (200, b"<html>", {"Content-Type": "text/html"})).complete(PROMPT)


@each_backend
def test_an_echoed_key_stays_out_of_errors(backend, monkeypatch, name):
    monkeypatch.setenv(f"{name.upper()}_API_KEY", KEY)
    model = backend(name, (401, {"error": {"message": f"Incorrect key {KEY}"}}))
    with pytest.raises(BackendError, match="Check the key") as caught:
        model.complete(PROMPT)
    assert KEY not in "".join(traceback.format_exception(caught.value)) + repr(model)


@pytest.mark.parametrize(
    ("name", "answer", "expected"),
    [
        ("openai", chat("Hi", "length"), ("Hi", Stop.TRUNCATED, "")),  # [1]
        ("openai", chat(None, refusal="No."), ("", Stop.REFUSED, "")),
        ("openai", chat("Hi", reasoning_content="Hm"), ("Hi", Stop.COMPLETE, "Hm")),
        ("openai", chat([text("Hi "), text("there")]), ("Hi there", Stop.COMPLETE, "")),
        ("anthropic", claude([text("Hi")], "max_tokens"), ("Hi", Stop.TRUNCATED, "")),
        ("anthropic", claude([], "refusal"), ("", Stop.REFUSED, "")),
        (  # [5]
            "anthropic",
            claude([{"type": "redacted_thinking", "data": "x"}, text("Hi "), text("there")]),
            ("Hi there", Stop.COMPLETE, ""),
        ),
        (
            "anthropic",
            claude([{"type": "thinking", "thinking": "Hm", "signature": "s"}]),
            ("", Stop.COMPLETE, "Hm"),
        ),
    ],
)
def test_replies_are_read_by_block_and_stop_reason(backend, name, answer, expected):
    reply = backend(name, answer).complete(PROMPT)
    assert (reply.text, reply.stop, reply.reasoning) == expected


def test_cached_tokens_are_counted_once_by_each_provider(backend):
    cached = {
        "prompt_tokens": 130,
        "completion_tokens": 50,
        "prompt_tokens_details": {"cached_tokens": 30},
    }
    answers = {
        "openai": chat("Hi", usage=cached),
        "anthropic": claude([text("Hi")], cache_read_input_tokens=30),
    }
    for name, answer in answers.items():
        assert backend(name, answer).complete(PROMPT).usage == Usage(130, 50, cache_read_tokens=30)


def test_a_reply_without_usage_is_charged_at_its_bound(backend):
    model = backend("openai", chat("Hi", usage={}), input_price=1, output_price=2)
    assert model.complete(PROMPT).cost_usd == model.cost_bound(PROMPT) > 0


def test_a_remote_model_needs_a_key_and_a_price_before_any_call(monkeypatch):
    with pytest.raises(SettingsError, match="OPENAI_API_KEY"):
        chirpsmith.load("llm", "openai", model="gpt-4o")
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with pytest.raises(SettingsError, match=r"llm\.input_price"):
        chirpsmith.load("llm", "openai", model="unheard-of")


def test_one_providers_key_is_not_meant_for_another(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    elsewhere = {"model": "gpt-4o", "base_url": "https://models.example/v1"}
    assert chirpsmith.load("llm", "openai", **elsewhere).key == ""
    assert chirpsmith.load("llm", "openai", **elsewhere, api_key_env="OPENAI_API_KEY").key == KEY
