"""A real Dask scheduler and workers, each its own process, on loopback."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import h5py
import numpy as np
import psutil
import pytest
from distributed import Client

import chirpsmith
from chirpsmith import cluster, hooks
from chirpsmith.errors import ClusterError, DataError
from chirpsmith.parallel import parallel_map
from chirpsmith_plugins.studies import ablate, tables
from tests.support import toy

ROOT = Path(__file__).parents[2]


class Dask:
    def __init__(self, folder):
        self._folder, self._processes, self.workers = folder, [], []
        self._start("dask_scheduler", "--port", "0", "--dashboard-address", "127.0.0.1:0")
        self.client = Client(scheduler_file=folder / "scheduler.json", set_as_default=False)
        self.address = self.client.scheduler.address

    def _start(self, module, *words):
        command = [sys.executable, "-m", f"distributed.cli.{module}", "--host", "127.0.0.1"]
        command += ["--no-dashboard", "--scheduler-file", "scheduler.json", *words]
        environment = os.environ | {"PYTHONPATH": str(ROOT), "WORKER_SECRET": "dummy"}
        self._processes.append(subprocess.Popen(command, cwd=self._folder, env=environment))
        return self._processes[-1]

    def fill(self):
        while len(self.workers) < 2:
            words = ("--nthreads", "1", "--no-nanny", "--dashboard-address", "127.0.0.1:0")
            self.workers.append(self._start("dask_worker", *words))
        self.client.wait_for_workers(2, timeout=120)

    def kill_a_worker(self):
        worker = self.workers.pop(0)
        worker.kill()
        worker.wait()

    def close(self):
        self.client.close()
        for process in self._processes:
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    dask = Dask(tmp_path_factory.mktemp("elsewhere"))
    yield dask
    dask.close()


@pytest.fixture
def dask(running, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # the workers are in another folder
    running.fill()
    return running


@contextmanager
def killing(dask, when):
    class Killer:
        @hooks.hookimpl
        def chirpsmith_progress(self, task, done):
            if (task, done) == when:
                dask.kill_a_worker()

        @hooks.hookimpl
        def chirpsmith_result(self, result):
            if result.number == when:
                dask.kill_a_worker()

    with hooks.listening(Killer()):
        yield
    assert len(dask.workers) == 1


def datasets(path):
    found = {}
    with h5py.File(path) as file:
        file.visititems(lambda k, v: found.update({k: v[()]} if hasattr(v, "shape") else {}))
    return found


def test_simulate_search_and_score_equal_the_local_ones_though_a_worker_dies(dask):
    small = {"hours": 0.4, "dataset": 1, "settings": {"simulation.segment_seconds": 200}}
    chirpsmith.simulate("here", workers=1, **small)
    with killing(dask, ("Simulating", 2)):
        chirpsmith.simulate("there", scheduler=dask.address, **small)
    for name in ("foreground.hdf", "background.hdf", "injections.hdf"):
        np.testing.assert_equal(datasets(f"there/{name}"), datasets(f"here/{name}"))
    places = ({"workers": 1}, {"scheduler": dask.address})
    found = [chirpsmith.search("here/foreground.hdf", pipeline="coherent", **p) for p in places]
    np.testing.assert_equal(*(result.triggers.columns() for result in found))
    local, remote = (chirpsmith.score("here", pipeline="coherent", **place) for place in places)
    assert local == remote


def test_a_search_has_the_same_history_though_a_worker_dies(dask, toy_plugins):
    local = chirpsmith.discover(problem="curve", budget=14, out="here")
    with killing(dask, 8):
        remote = chirpsmith.discover(
            problem="curve", budget=14, out="there", scheduler=dask.address
        )
    assert toy.history(remote.folder) == toy.history(local.folder)
    assert remote.confinement == local.confinement


def test_a_study_equals_the_local_one(dask, toy_plugins):
    study = {"problem.name": "curve", "budget.evaluations": 3, "study.seeds": 2}
    study |= {"grid": {"strategy.name": ["random", "reevo"]}, "engine.prune_trials": 1}
    remote = ablate(study, out="there", scheduler=dask.address)
    assert tables.rows(remote) == tables.rows(ablate(study, out="here"))


def test_a_program_is_confined_on_a_worker_and_its_sandbox_ends_with_the_run(dask, toy_plugins):
    Path("private.txt").write_text("mine")
    seed = f"""
import os

def fit(x):
    assert "WORKER_SECRET" not in os.environ
    assert os.getppid() != {os.getpid()}
    try:
        open({str(Path("private.txt").absolute())!r})
    except PermissionError:
        return 3 * x + x**2
    return x
"""
    given = {"problem.seed_program": seed, "engine.prune_trials": 0}
    run = chirpsmith.discover(problem="curve", budget=1, scheduler=dask.address, settings=given)
    assert (run.winner.fitness == 0) == ("landlock" in run.confinement)
    for _ in range(200):
        children = [c for worker in dask.workers for c in psutil.Process(worker.pid).children()]
        if not children:
            break
        time.sleep(0.1)
    assert not children


def test_a_function_is_unpacked_once_on_each_worker(dask):
    class Counter:
        calls = 0

        def __call__(self, job):
            self.calls += 1
            return os.getpid(), self.calls

    with cluster.connected(dask.address):
        outcomes = parallel_map(Counter(), range(30), None, "test")
    assert {pid for pid, _ in outcomes} <= {worker.pid for worker in dask.workers}
    assert len(set(outcomes)) == 30


def test_a_file_that_the_workers_cannot_see_is_named(dask):
    Path("local.txt").write_text("only here")
    with cluster.connected(dask.address), pytest.raises(DataError, match=r"local\.txt.*shared"):
        parallel_map(Path.read_text, [Path("local.txt")], None, "test")


def test_a_wrong_address_is_one_line(server, monkeypatch, tmp_path):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 1)
    with pytest.raises(ClusterError, match="No Dask scheduler answers"):
        chirpsmith.simulate(tmp_path, hours=0.05, scheduler=server.url.replace("http", "tcp"))
