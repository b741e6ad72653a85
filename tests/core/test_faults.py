"""Signals, full disks, rival processes and damaged files."""

import os
import shutil
import signal
import time
from contextlib import suppress
from pathlib import Path

import h5py
import numpy as np
import psutil
import pytest

import chirpsmith
from chirpsmith.caching import cached
from chirpsmith.errors import DataError, SettingsError
from chirpsmith.files import written_together
from chirpsmith.gw.triggers import Triggers, write_events
from chirpsmith.parallel import parallel_map
from chirpsmith_plugins.inference.chains import advance
from tests.core.test_parallel import with_a_helper
from tests.support import toy
from tests.support.commands import error_of, files_of_at_most, output_of, started

RELEASED_RUN = Path(__file__).parents[1] / "fixtures/run-0.1.0"
SHORT = ("--hours=0.03", "--dataset=1")


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE


def family_with_a_helper(process):
    family = psutil.Process(process.pid).children()
    with suppress(psutil.NoSuchProcess):  # libraries run short programs as they are imported
        return any("popen_loky" in str(child.cmdline()) for child in family) and family


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_simulation_leaves_no_data_set_and_no_process(tmp_path, stop):
    words = ("simulate", "--out", tmp_path, "--set=simulation.segment_seconds=100")
    with started(*words, "--hours=1", "--workers=2") as process:
        helpers = wait_until(lambda: family_with_a_helper(process))
        assert "Another process is using" in error_of(*words, "--force")
        (os.killpg if stop == signal.SIGINT else os.kill)(process.pid, stop)
        printed = process.communicate(timeout=60)[0]
    wait_until(lambda: not any(map(alive, helpers)))
    assert not list(tmp_path.glob("[!.]*"))
    if stop == signal.SIGKILL:
        output_of(*words, *SHORT)
        assert len(list(tmp_path.iterdir())) == 3
    else:
        assert (process.returncode, printed, list(tmp_path.iterdir())) == (128 + stop, "", [])


def test_a_killed_search_takes_a_program_that_never_ends_with_it(tmp_path):
    endless = "--set=problem.seed_program='''import time\ndef fit(x): time.sleep(600)'''"
    with started(
        "discover", "--problem=curve", endless, "--out", tmp_path, "--workers=1"
    ) as process:
        # The sandbox's server, its keeper and the program.
        family = psutil.Process(process.pid).children
        sandbox = wait_until(lambda: len(found := family(recursive=True)) == 3 and found)
        process.kill()
    wait_until(lambda: not any(map(alive, sandbox)))
    assert not (tmp_path / "summary.json").exists()


def test_the_job_of_a_helper_that_dies_is_done_here(tmp_path, notices):
    parent = os.getpid()
    job = with_a_helper(lambda n: n if os.getpid() == parent else os._exit(1), tmp_path / "flag")
    assert parallel_map(job, range(4), 2, "test") == [(n, parent) for n in range(4)]
    assert "A helper process died" in notices[0]


def test_ctrl_c_in_the_sampler_prints_nothing(capsys):
    def interrupted(points):
        raise KeyboardInterrupt

    rng = np.random.default_rng(0)
    with pytest.raises(KeyboardInterrupt):
        advance(interrupted, rng.random((8, 2)), 1, rng, known=np.zeros((8, 2)))
    assert capsys.readouterr() == ("", "")


def test_a_failed_job_leaves_the_outputs_that_it_would_have_replaced(tmp_path):
    paths = [tmp_path / "[a]", tmp_path / "b"]
    for path in paths:
        path.write_text("old")
    with pytest.raises(KeyboardInterrupt), written_together(paths, force=True) as scratches:
        scratches[0].write_text("new")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old", "old"]


def test_a_full_disk_is_named_in_one_line_and_leaves_nothing(tmp_path, toy_plugins):
    events = Triggers(*np.ones((3, 10_000)))
    with files_of_at_most(10_000):
        assert "foreground.hdf: File too large" in error_of("simulate", "--out", tmp_path, *SHORT)
        with pytest.raises(DataError, match=r"Cannot write \S+/events.hdf: File too large"):
            write_events(tmp_path / "events.hdf", events)
        with pytest.raises(DataError, match=r"Cannot write \S+cache"):
            cached("too-large", 1, lambda folder: np.save(folder / "a", events.time))
        assert not list(tmp_path.iterdir())
        assert "run.db" in error_of("discover", "--problem=curve", "--out", tmp_path)


def test_a_search_that_filled_the_disk_resumes_as_if_it_had_not(tmp_path, toy_plugins):
    def search(name):
        options = {"problem": "curve", "budget": 16, "settings": toy.SEARCH_ALONE}
        chirpsmith.discover(out=tmp_path / name, **options)
        return toy.history(tmp_path / name)

    with files_of_at_most(41_000), pytest.raises(DataError, match=r"run\.db"):
        search("full")
    assert 0 < len(toy.rows(tmp_path / "full", "SELECT * FROM results")) < 16
    assert search("full") == search("roomy")


def test_other_data_or_another_plugin_is_named_on_resuming(tmp_path, toy_plugins, monkeypatch):
    options = {"problem": "curve", "budget": 1, "out": tmp_path, "settings": toy.SEARCH_ALONE}
    chirpsmith.discover(**options, data="/one")
    with pytest.raises(SettingsError, match=r"run: strategy.name was 'evo-mcts' and is 'reevo'\."):
        chirpsmith.discover(**options, strategy="reevo")
    monkeypatch.setattr(toy, "Points", lambda name, seed, made=toy.Points: made("other", seed))
    with pytest.raises(SettingsError, match=r"data\.folder was '/one' and is '/two'"):
        chirpsmith.discover(**options, data="/two")


def test_a_metric_of_another_problem_is_named(tmp_path, toy_plugins):
    words = ("--problem=curve", "--set=metric.name=sensitivity", "--out", tmp_path)
    assert "metric Sensitivity failed" in error_of("discover", *words)


DAMAGE = {
    "emptied": lambda content: b"",
    "cut short": lambda content: content[: len(content) // 2],
    "zeroed": lambda content: content[: len(content) // 4].ljust(len(content), b"\0"),
    "another's": lambda content: b'{"format_version": 1}',
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("name", ["run.db", "summary.json", "study.json"])
def test_a_damaged_run_or_study_is_named(tmp_path, name, damage):
    folder = Path(shutil.copytree(RELEASED_RUN, tmp_path / "run"))
    content = (folder / name).read_bytes() if name != "study.json" else b'{"format_version": 1}'
    (folder / name).write_bytes(DAMAGE[damage](content))
    assert name in error_of("report", folder)


@pytest.mark.parametrize("damage", [*DAMAGE, "a table"])
def test_a_damaged_psd_is_named(tmp_path, damage):
    path = tmp_path / "H1/noise.hdf"
    path.parent.mkdir()
    with h5py.File(path, "w") as file:
        file["data"] = np.full((500, 2), 1e-46)
        file["data"].attrs["delta_f"] = 1.0
    path.write_bytes(DAMAGE.get(damage, bytes)(path.read_bytes()))
    assert "noise.hdf" in error_of("simulate", "--psds", tmp_path, "--out", tmp_path / "set")
    assert not (tmp_path / "set").exists()


def test_a_wrong_or_huge_settings_file_is_named(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text('[llm]\nname =\xa0"openai"\n')
    assert r"name =\xa0" in error_of("discover", "--config", path)
    path.write_text("[llm]\napi_key = dummy-0123456789\n")
    assert "0123" not in error_of("discover", "--config", path)
    os.truncate(path, 10**9)
    assert "over the limit" in error_of("ablate", path)
