"""A map over independent pieces of work, on this process and as many helpers as pay."""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, Executor
from contextlib import contextmanager, suppress
from multiprocessing import resource_tracker
from queue import SimpleQueue
from typing import Any, TypeVar

from chirpsmith import cluster, hooks
from chirpsmith.errors import SettingsError

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")

HELPERS_AFTER_SECONDS = 0.15
"""Work that ends sooner starts no other process."""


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
    """`function` of each job, in order, with progress reported under the name `task`.

    This process starts at once, and a helper takes jobs only when it has done its imports. So a
    short task never waits for a helper to start. Inside `cluster.connected`, Dask does it all.
    """
    waiting = deque(enumerate(jobs))
    finished: SimpleQueue[tuple[int, Any, BaseException | None]] = SimpleQueue()
    outcomes: dict[int, Outcome] = {}

    def claimed() -> Iterator[tuple[int, Job]]:
        with suppress(IndexError):
            while True:
                yield waiting.popleft()

    def help_out(pool: Executor) -> None:
        if pool.submit(callable, function).exception():
            return  # the function cannot be sent, so this process does it all
        for index, job in claimed():
            try:
                finished.put((index, pool.submit(function, job).result(), None))
            except BaseException as error:
                finished.put((index, None, error))
                return

    def collect() -> None:
        index, outcomes[index], error = finished.get()
        if isinstance(error, BrokenExecutor):
            hooks.notice("A helper process died, perhaps short of memory. This one takes over.")
            outcomes[index] = function(jobs[index])
        elif error:
            raise error
        hooks.progress(task, len(outcomes), len(jobs))

    hooks.progress(task, 0, len(jobs))
    if remote := cluster.current.get():
        for index, outcome in remote.map(function, jobs):
            outcomes[index] = outcome
            hooks.progress(task, len(outcomes), len(jobs))
        return [outcomes[index] for index in range(len(jobs))]
    with _helpers(min(worker_count(workers), len(jobs)) - 1, help_out):
        try:
            for index, job in claimed():
                finished.put((index, function(job), None))
                while not finished.empty():
                    collect()
            while len(outcomes) < len(jobs):
                collect()
        finally:
            waiting.clear()
    return [outcomes[index] for index in range(len(jobs))]


@contextmanager
def _helpers(count: int, drive: Callable[[Executor], None]) -> Iterator[None]:
    """Run `drive` in `count` threads, on a pool of as many processes, until the block ends."""
    pools: list[Any] = []

    def quietly(pool: Executor) -> None:
        with suppress(RuntimeError, CancelledError):  # the pool was shut down
            drive(pool)

    def start() -> None:
        pools.append(helper_pool(count))
        resource_tracker.ensure_running()  # now, since its start would lift the block below
        # Helpers inherit this. Ctrl-C reaches them too, but it is this process that ends them.
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        for _ in range(count):
            threading.Thread(target=quietly, args=pools, daemon=True).start()

    timer = threading.Timer(HELPERS_AFTER_SECONDS, start)
    if count > 0:
        timer.start()
    try:
        yield
    finally:
        timer.cancel()
        if timer.is_alive():
            timer.join()
        for pool in pools:
            pool.shutdown(kill_workers=True)


def helper_pool(count: int) -> Any:
    """An executor of `count` single-threaded processes, which end when this one does."""
    # Unlike multiprocessing, loky needs no __main__ guard and can send a notebook's classes.
    from loky import ProcessPoolExecutor

    settings = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    settings["LOKY_MAX_MEMORY_LEAK_SIZE"] = "1e15"  # it would take a loaded bank for a leak
    watch = {"initializer": exit_with_parent, "initargs": (os.getpid(),)}
    return ProcessPoolExecutor(count, env=settings, **watch)


def exit_with_parent(parent: int) -> None:
    """Called in a helper, so that it does not outlive a killed process with the id `parent`."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
