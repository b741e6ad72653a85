"""The four journeys, as their pages give them.

Loopback servers stand in for GWOSC and the hosted model, and added settings make the work small.
"""

import json
import os
import signal
import threading
import zlib
from pathlib import Path

import attrs
import bilby
import numpy as np
import pytest

import chirpsmith
from chirpsmith.gw.triggers import read_events
from chirpsmith.testing import simulated_segment
from tests.support import injections, strain_files, toy
from tests.support.commands import output_of, started
from tests.support.packages import Site
from tests.support.pages import JOURNEYS, follow, sets
from tests.support.servers import claude, open_archive

GW150914 = 1126259462.42
FEW_FINALS = toy.SEARCH_ALONE | {"engine.finalists": 1}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(folder, series):
    Path(folder).mkdir()
    return [strain_files.gwosc(Path(folder, f"{each.detector}.hdf5"), each) for each in series]


def test_each_page_has_a_test():
    assert all(f'"{page.name}"' in Path(__file__).read_text() for page in JOURNEYS.iterdir())


def test_a_student_finds_and_measures_an_event(server, open_data_if_any):
    """The event is GW150914 where the open data is at hand, and a simulated twin elsewhere."""
    if open_data_if_any:
        files = open_data_if_any.glob("gwosc_hdf5/*1126259446*")
    else:
        twin = injections.LOUD | {"mass1": 39.0, "mass2": 33.0, "tc": injections.START + 16.42}
        series = injections.strain_with(twin | {"distance": 1500.0}, 32, 3)
        files = written("twin", [attrs.evolve(each, start=1126259446) for each in series])
    served = {f"/files/{path.name}": (200, path.read_bytes()) for path in files}
    server.answer = open_archive(server.url, "GW150914", served)
    added = {"fetch": sets({"fetch.host": server.url}), "infer": ["--workers=1", "--json"]}

    _, found, inferred, total_mass = follow(
        "first-detection.md", lambda _, *words: output_of(*words, *added.get(words[0], ()))
    )

    loudest = read_events("events.hdf").loudest(1)
    assert loudest.time[0] == pytest.approx(GW150914, abs=0.05)
    assert f"{loudest.time[0]:.3f}" in found and "< " in found
    answer, result = json.loads(inferred), bilby.read_in_result("result.json")
    assert answer["effective_samples"] >= 1000 and answer["r_hat"] < 1.01
    assert result.posterior["luminosity_distance"].median() == answer["median"]["distance"]
    assert np.isfinite(result.priors.ln_prob(dict(result.posterior.iloc[0][list(result.priors)])))
    assert float(total_mass) == pytest.approx(72, abs=8)
    assert sorted(answer["files"]) == sorted(path.name for path in Path().glob("*result*"))
    for picture in ("event.png", "result_corner.png", "result_waveform.png"):
        assert Path(picture).read_bytes().startswith(b"\x89PNG")
    if open_data_if_any:
        # The medians of tests/benchmarks/bilby_gw150914.py, with five times their sampling error.
        assert answer["median"]["chirp_mass"] == pytest.approx(30.9, abs=0.15)
        assert answer["median"]["distance"] == pytest.approx(425, abs=20)


def statistic_for(call):
    """A model's reply that depends on the prompt alone."""
    number = zlib.crc32(str(call.body).encode())
    program = f"""
import numpy as np

def rank(f):
    h1, l1 = (f["snr_" + d] / np.maximum(f["chisq_" + d], 1) ** 0.5 for d in ("h1", "l1"))
    return h1**2 + l1**2 + {1 + number / 2**32} * f["log_consistency"]
"""
    text = f"Idea: weigh.\n```python{program}```" if "whole program" in str(call.body) else "Note."
    return claude([{"type": "text", "text": text}])


def test_a_researcher_discovers_stops_resumes_and_applies(server, monkeypatch):
    written("noise", simulated_segment(1100, seed=1).series)
    new = simulated_segment(64, [30], snr=14, seed=2)
    written("new-data", new.series)
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy-key-0123456789")
    under_way, stopped, before = threading.Event(), threading.Event(), {}

    def answer(call):
        if call.body is None:
            return 200, {"data": []}
        if len(server.calls) > 8 and not stopped.is_set():
            under_way.set()
            stopped.wait(60)
        return statistic_for(call)

    def run(_, command, *words):
        if command != "discover":
            return output_of(command, *words)
        small = {"problem.pipeline.slides": 20, "problem.pipeline.conditioning.chunk_seconds": 128}
        budget = int(words[words.index("--budget") + 1]) // 5 + 4
        words = [*words, *sets(small | FEW_FINALS), "--unconfined", f"--budget={budget}", "--json"]
        if stopped.is_set():
            server.calls.clear()
            return output_of(command, *words)
        with started(command, *words, "--workers=1") as process:
            while not under_way.wait(0.1):
                assert process.poll() is None, process.stdout.read()
            os.killpg(process.pid, signal.SIGINT)
            printed = process.communicate(timeout=30)[0]
        stopped.set()
        before["calls"] = toy.rows(Path("my-run"), "SELECT * FROM calls")
        return printed

    server.answer = answer
    made, interrupted, _, resumed, _ = follow("own-noise.md", run)

    assert "real noise" in made
    assert "the same command resumes" in interrupted and "Traceback" not in interrupted
    summary, calls = json.loads(resumed), toy.rows(Path("my-run"), "SELECT * FROM calls")
    assert summary["evaluations"] == 24 and summary["statuses"]["scored"] > 12
    assert summary["models"] == ["claude-sonnet-4-5"] and summary["cost_usd"] > 0
    assert before["calls"] and calls[: len(before["calls"])] == before["calls"]
    assert sum(bool(call.body) for call in server.calls) == len(calls) - len(before["calls"])
    assert read_events("events.hdf").loudest(1).time[0] == pytest.approx(new.start + 30, abs=0.1)


def test_a_methods_author_compares_strategies(toy_plugins, monkeypatch):
    # Each run's own report is drawn in the tests of studies.
    monkeypatch.setattr("chirpsmith_plugins.studies.ablation.write_run_report", lambda *_: None)
    small = sets({"problem.name": "curve", "budget.evaluations": 6, **FEW_FINALS})

    dry, _, _, table = follow(
        "comparing-strategies.md", lambda _, *words: output_of(*words, *small)
    )

    assert not dry and len(list(Path("compare/runs").glob("*/*/best.py"))) == 3 * 5
    assert len(table.splitlines()) == 1 + 3 and "control" in table
    assert "told apart" in Path("compare/report.html").read_text()


def test_a_third_party_publishes_a_plugin(tmp_path):
    site = Site(tmp_path)

    def run(program, *words):
        if words[0] == "install":
            return site.install(words[-1])
        added = {"wheel": ["--no-index", "--no-build-isolation"], "discover": sets(FEW_FINALS)}
        return site.python(program, *words, *added.get(words[0], ()))

    _, _, tested, described, searched = follow("publishing-a-plugin.md", run)

    assert "1 passed" in tested and "How many to draw" in described
    assert "tournament with the symbolic proposer" in searched
    assert "tournament" not in chirpsmith.plugins()["strategy"]
