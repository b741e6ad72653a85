import os

import pytest

from chirpsmith import parallel
from chirpsmith.errors import DataError


@pytest.fixture(autouse=True)
def always_use_the_pool(monkeypatch):
    monkeypatch.setattr(parallel, "POOL_PAYS_AFTER_SECONDS", -1)


def test_results_from_other_processes_keep_their_order():
    squares, homes = zip(
        *parallel.parallel_map(lambda n: (n * n, os.getpid()), range(8), 2, "test"), strict=True
    )
    assert squares == tuple(n * n for n in range(8))
    assert homes[-1] != os.getpid()


def test_a_workers_error_reaches_the_caller():
    def work(number):
        if number == 5:
            raise DataError("five is bad")

    with pytest.raises(DataError, match="five is bad"):
        parallel.parallel_map(work, range(8), 2, "test")
