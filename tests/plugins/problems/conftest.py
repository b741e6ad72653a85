from concurrent.futures import ThreadPoolExecutor

import pytest

import chirpsmith
from chirpsmith.discovery.evaluation import Evaluator
from chirpsmith.discovery.runners import LocalRunner
from chirpsmith.discovery.sandbox import Sandbox
from chirpsmith.discovery.settings import DataSettings, EngineSettings


@pytest.fixture(scope="session")
def problem():
    return chirpsmith.load("problem", "pipeline", hours=4)


@pytest.fixture(scope="session")
def evaluator(problem):
    task, metric = problem.task(), chirpsmith.load("metric", "sensitivity")
    with Sandbox(task.driver, task.preload) as sandbox, ThreadPoolExecutor(2) as executor:
        splits = problem.splits(DataSettings(), metric, 2)
        yield Evaluator(
            task, splits, metric, LocalRunner(task, splits, sandbox), executor, EngineSettings()
        )
