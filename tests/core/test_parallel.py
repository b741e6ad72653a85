import os
import time

import pytest

from chirpsmith.errors import DataError
from chirpsmith.parallel import parallel_map


def with_a_helper(work, flag):
    """`work`, which this process holds back until a helper has done a job."""
    parent = os.getpid()

    def job(number):
        if os.getpid() != parent:
            flag.touch()
        deadline = time.monotonic() + 60
        while not flag.exists() and time.monotonic() < deadline:
            time.sleep(0.01)
        return work(number), os.getpid()

    return job


def test_results_from_several_processes_keep_their_order(tmp_path):
    job = with_a_helper(lambda n: n * n, tmp_path / "flag")
    squares, homes = zip(*parallel_map(job, range(8), 2, "test"), strict=True)
    assert squares == tuple(n * n for n in range(8))
    assert len(set(homes)) == 2


def test_a_helpers_error_reaches_the_caller(tmp_path):
    def work(number):
        if number == 1:
            raise DataError("one is bad")

    with pytest.raises(DataError, match="one is bad"):
        parallel_map(with_a_helper(work, tmp_path / "flag"), range(8), 2, "test")


def test_work_that_ends_while_a_helper_starts_is_whole():
    assert parallel_map(lambda n: time.sleep(0.1) or n, range(3), 2, "test") == [0, 1, 2]
