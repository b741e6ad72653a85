"""A map over independent pieces of work, on this process or on several."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from chirpsmith import hooks
from chirpsmith.errors import SettingsError

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")

POOL_PAYS_AFTER_SECONDS = 4.0
"""Workers take seconds to import what they need, so shorter jobs are quicker without them."""


def worker_count(workers: int | None) -> int:
    """`workers`, or the number of cores that this process may use."""
    if workers is None:
        from loky import cpu_count

        return int(cpu_count())
    if workers < 1:
        raise SettingsError(f"--workers must be at least 1, not {workers}.")
    return workers


def parallel_map(
    function: Callable[[Job], Outcome], jobs: Sequence[Job], workers: int | None, task: str
) -> list[Outcome]:
    """`function` of each job, in order, with progress reported under the name `task`."""
    outcomes: list[Outcome] = []
    hooks.progress(task, 0, len(jobs))
    for outcome in _outcomes(function, jobs, worker_count(workers)):
        outcomes.append(outcome)
        hooks.progress(task, len(outcomes), len(jobs))
    return outcomes


def _outcomes(
    function: Callable[[Job], Outcome], jobs: Sequence[Job], workers: int
) -> Iterator[Outcome]:
    for index, job in enumerate(jobs):
        began = time.monotonic()
        yield function(job)
        rest = jobs[index + 1 :]
        # The first job also pays for imports and compilation, so it predicts nothing.
        slow = index > 0 and (time.monotonic() - began) * len(rest) > POOL_PAYS_AFTER_SECONDS
        if slow and min(workers, len(rest)) > 1:
            yield from _on_pool(function, rest, min(workers, len(rest)))
            return


def _on_pool(
    function: Callable[[Job], Outcome], jobs: Sequence[Job], workers: int
) -> Iterator[Outcome]:
    # Unlike multiprocessing, loky needs no __main__ guard and can send a notebook's classes.
    from loky import ProcessPoolExecutor

    pool = ProcessPoolExecutor(
        workers,
        initializer=_exit_with_parent,
        initargs=(os.getpid(),),
        env={"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
    )
    try:
        yield from pool.map(function, jobs)
    except BaseException:
        pool.shutdown(kill_workers=True)
        raise
    pool.shutdown()


def _exit_with_parent(parent: int) -> None:
    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
