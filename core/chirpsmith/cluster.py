"""Work on a Dask cluster. Nothing is scattered, so what a lost worker held can be made again."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from importlib.metadata import version
from threading import Lock
from typing import Any

from chirpsmith import hooks
from chirpsmith.errors import ChirpsmithError, ClusterError, DataError

CONNECT_SECONDS = 10

current: "ContextVar[Cluster | None]" = ContextVar("cluster", default=None)
"""The cluster that `parallel_map` uses."""

_one_job_at_a_time = Lock()


@contextmanager
def connected(scheduler: str | None) -> Iterator["Cluster | None"]:
    """Send the block's parallel work to the scheduler at this address. None changes nothing."""
    if scheduler is None:
        yield current.get()
        return
    try:
        from distributed import Client
    except ImportError:
        raise ClusterError("--scheduler needs Dask: install chirpsmith[dask].") from None
    try:
        _greet(scheduler)
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ClusterError(f"No Dask scheduler answers at {scheduler}: {error!r}") from error
    cluster = Cluster(client)
    token = current.set(cluster)
    try:
        if not client.nthreads():
            hooks.notice(f"Waiting for a worker to join {scheduler}.")
        yield cluster
    finally:
        current.reset(token)
        client.close()


def _greet(scheduler: str) -> None:
    """Dask's client would wait for ever on a port that is open but not Dask's, like a dashboard."""
    import asyncio

    from distributed.comm import connect

    async def greeting() -> None:
        (await asyncio.wait_for(connect(scheduler), CONNECT_SECONDS)).abort()

    with ThreadPoolExecutor(1) as apart:  # a notebook's own thread already runs a loop
        apart.submit(asyncio.run, greeting()).result()


class Cluster:
    def __init__(self, client: Any) -> None:
        self._client = client

    def lend(self, factory: Callable[[], Callable[..., Any]]) -> Callable[..., Any]:
        """A stand-in, for any thread, for the function that `factory` makes once on each worker."""
        parcel = self._send(factory)
        return lambda *arguments: _outcome(self._submit(parcel, arguments))

    def map(self, function: Callable[[Any], Any], jobs: Sequence[Any]) -> Iterator[tuple[int, Any]]:
        """Each job's index and outcome, as it finishes."""
        from distributed import as_completed

        if max(self._client.nthreads().values(), default=1) > 1:
            hooks.notice("A worker does this work on one thread. Use more workers, of one each.")

        parcel = self._send(lambda: _serialised(function))
        places = {self._submit(parcel, (job,)): index for index, job in enumerate(jobs)}
        for future in as_completed(list(places), loop=self._client.loop):
            yield places.pop(future), _outcome(future)

    def _send(self, factory: Callable[[], Callable[..., Any]]) -> Any:
        return self._client.submit(_Parcel, _packed(factory), version("chirpsmith"), pure=False)

    def _submit(self, parcel: Any, arguments: tuple[Any, ...]) -> Any:
        return self._client.submit(_call, parcel, _packed(arguments), pure=False)


class _Parcel:
    """A function in a worker's memory. It travels closed, and goes when its client does."""

    def __init__(self, packed: bytes, release: str) -> None:
        self._packed, self._release = packed, release
        self._function: Callable[..., Any] | None = None
        self._opening = Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return _Parcel, (self._packed, self._release)

    def opened(self) -> Callable[..., Any]:
        with self._opening:
            if self._function is None:
                if (theirs := version("chirpsmith")) != self._release:
                    raise ClusterError(f"A worker has Chirpsmith {theirs}, not {self._release}.")
                self._function = pickle.loads(self._packed)()
            return self._function


def _serialised(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def in_turn(job: Any) -> Any:
        with _one_job_at_a_time:  # pipelines and LAL keep state in their process
            return function(job)

    return in_turn


def _packed(value: Any) -> bytes:
    """As bytes, because Dask would look inside tuples and attrs classes for tasks."""
    import cloudpickle

    return cloudpickle.dumps(value)


def _call(parcel: _Parcel, arguments: bytes) -> Any:
    """Runs on a worker. An expected error is returned, so that it does not fill the log there."""
    try:
        return parcel.opened()(*pickle.loads(arguments))
    except (DataError, FileNotFoundError) as error:
        return DataError(
            f"On a worker: {error} (Inputs, outputs and the cache must be in shared folders.)"
        )
    except ChirpsmithError as error:
        return error.with_traceback(None)
    except ImportError as error:
        return ClusterError(f"A worker lacks a package that is installed here: {error}.")


def _outcome(future: Any) -> Any:
    from distributed import KilledWorker

    try:
        outcome = future.result()
    except KilledWorker as error:
        raise ClusterError(f"One job killed several workers in turn: {error}") from error
    except (CancelledError, OSError) as error:
        raise ClusterError(f"The work on the cluster stopped: {error!r}") from error
    if isinstance(outcome, ChirpsmithError):
        raise outcome
    return outcome
