import json

import pytest

from chirpsmith.cli.main import main
from chirpsmith.gw.triggers import read_events
from chirpsmith.testing import simulated_segment
from tests.support import strain_files


@pytest.fixture
def run(capsys):
    def command(*words):
        with pytest.raises(SystemExit) as ending:
            main([str(word) for word in words])
        assert ending.value.code == 0
        return capsys.readouterr().out

    return command


def error_of(*words):
    with pytest.raises(SystemExit) as ending:
        main([str(word) for word in words])
    return ending.value.code


def test_plugins_lists_and_describes(run):
    assert json.loads(run("plugins", "--json"))["metric"] == [
        "excess-bins",
        "mlgwsc1",
        "sensitivity",
    ]
    assert "pipeline.conditioning.gate_sigma" in run("plugins", "coherent")


def test_simulate_search_and_score(run, tmp_path):
    folder, events = tmp_path / "[red]set", tmp_path / "events.hdf"
    assert str(folder) in run("simulate", "--out", folder, "--hours", 0.2, "--dataset", 1)
    search = ("search", folder / "foreground.hdf", "--pipeline", "coherent")
    found = json.loads(run(*search, "--out", events, "--json"))
    assert found["analysed_seconds"] == 716
    assert found["events"][0]["stat"] == read_events(events).stat.max()
    assert f"{found['events'][0]['time']:.3f}" in run(*search)
    words = ("score", folder, "--pipeline", "coherent", "--far", 1, "--far", 10_000)
    scored = json.loads(run(*words, "--json"))
    assert scored["far_per_month"] == [1, 10_000]
    assert scored["distance_mpc"][0] is None and scored["distance_error_mpc"][1] > 0
    assert f"Fitness: {scored['fitness']:.0f} +/-" in run(*words)


def test_the_default_search_reports_templates_rates_and_a_picture(run, tmp_path):
    files = [
        strain_files.gwosc(tmp_path / s.detector, s) for s in simulated_segment(32, [16]).series
    ]
    words = ("search", *files, "--set", "pipeline.population=mlgwsc1")
    found = json.loads(run(*words, "--json", "--plot", tmp_path / "event.png"))
    assert found["templates"] > 1000
    assert {"snr_H1", "snr_L1", "mass1", "mass2", "far_per_month"} <= set(found["events"][0])
    assert (tmp_path / "event.png").read_bytes().startswith(b"\x89PNG")
    assert "< 460" in run(*words)


def test_noise_takes_several_files(run, tmp_path):
    files = [strain_files.gwosc(tmp_path / s.detector, s) for s in simulated_segment(120).series]
    made = json.loads(run("simulate", "--noise", *files, "--out", tmp_path / "set", "--json"))
    assert made["noise"] == "real"


def test_discover_reads_a_file_and_says_which_proposer_ran(run, tmp_path, toy_plugins):
    (tmp_path / "run.toml").write_text('[problem]\nname = "curve"\n[budget]\nevaluations = 5\n')
    words = ("discover", "--config", tmp_path / "run.toml", "--out", tmp_path / "run")
    assert "symbolic proposer (no language model)" in run(*words)
    facts = json.loads(run(*words, "--budget", 7, "--json"))
    assert facts["evaluations"] == 7
    assert {"train", "validation", "test"} <= set(facts["best"]) & set(facts["baselines"]["seed"])


def test_mistakes_get_one_line_and_no_traceback(tmp_path):
    assert "Did you mean 'coherent'" in error_of("search", "x.hdf", "--pipeline", "coherant")
    assert "for this command" in error_of("search", "x.hdf", "--set", "budget.usd=1")
    assert "No such file" in error_of("search", tmp_path / "x.hdf")
    assert "--llm" in error_of("discover", "--set", "llm.model=gpt-4o")
    assert "llm.model must be set" in error_of("discover", "--llm", "openai")
