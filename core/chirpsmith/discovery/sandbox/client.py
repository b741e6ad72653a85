"""The parent's side of the sandbox."""

import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Lock
from typing import Any, Self

from attrs import field, frozen

from chirpsmith.caching import cache_folder
from chirpsmith.config import doc, within
from chirpsmith.discovery.sandbox import wire
from chirpsmith.discovery.sandbox.confinement import LAYERS
from chirpsmith.discovery.tasks import Arrays
from chirpsmith.errors import ChirpsmithError, ProgramError, ProgramTimeoutError, SettingsError

MEGABYTE = 2**20
_ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "NUMBA")}
# New pages are most of the cost of a short call, so glibc is told to use large ones and keep them.
_ALLOCATOR = {
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=16777216"
    ":glibc.malloc.mmap_threshold=33554432:glibc.malloc.trim_threshold=268435456"
}
# The server needs these to find its libraries and Numba's cache, and drops them before forking.
_INHERITED = (
    *("HOME", "PATH", "LD_LIBRARY_PATH", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"),
    *("CHIRPSMITH_CACHE_GB", "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"),
)


@frozen
class SandboxSettings:
    seconds: float = field(
        default=30.0, validator=within(0.01, 1e6), metadata=doc("The time limit of one call.")
    )
    memory_mb: int = field(
        default=1500, validator=within(16), metadata=doc("The memory that one call may take.")
    )
    output_mb: int = field(
        default=16, validator=within(1), metadata=doc("The most that one call may return.")
    )
    unconfined: bool = field(
        default=False,
        metadata=doc("Run model-written code even where the system cannot confine it."),
    )


class SandboxError(ChirpsmithError):
    """The sandbox itself failed, which is no fault of the program."""


class Sandbox:
    """Calls programs through `driver` (`module:name`), each in a new process.

    The server warms up in the background. Threads may call at once.
    """

    def __init__(
        self, driver: str, preload: Sequence[str] = (), settings: SandboxSettings | None = None
    ) -> None:
        self._settings = settings or SandboxSettings()
        self._lock = Lock()
        self._greeting: dict[str, Any] | None = None
        self._lines: list[socket.socket] = []
        self._idle: list[socket.socket] = []
        self._control, theirs = socket.socketpair()
        setup = {"control": theirs.fileno(), "driver": driver, "preload": list(preload)}
        environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        search_path = os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path)
        environment |= _ALLOCATOR | {"CHIRPSMITH_CACHE": str(cache_folder())}
        environment |= {"PYTHONPATH": search_path, "PYTHONHASHSEED": "0", **_ONE_THREAD}
        server = [sys.executable, "-P", "-m", "chirpsmith.discovery.sandbox.server"]
        with theirs:
            self._server = subprocess.Popen(
                [*server, json.dumps({**setup, "keep": list(_ONE_THREAD)})],
                pass_fds=[theirs.fileno()],
                env=environment,
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """End the server and every call in progress."""
        self._server.kill()
        self._server.wait()
        for line in [self._control, *self._lines]:
            with suppress(OSError):
                line.shutdown(socket.SHUT_RDWR)
            line.close()

    @property
    def layers(self) -> tuple[str, ...]:
        """The kinds of confinement in force. Waits until the server is warm."""
        with self._lock:
            if self._greeting is None:
                try:
                    self._greeting, _ = wire.receive(self._control)
                except (EOFError, OSError):
                    self._greeting = {"error": "its server died"}
        if "error" in self._greeting:
            raise SandboxError(f"The sandbox could not start: {self._greeting['error']}")
        return tuple(self._greeting["layers"])

    def require_confinement(self) -> None:
        """Refuse to go on unless every layer is in force, or the user has waived them."""
        missing = " or ".join(layer for layer in LAYERS if layer not in self.layers)
        if missing and not self._settings.unconfined:
            raise SettingsError(
                f"This system cannot confine model-written code: it has no {missing} (Linux 5.13 "
                "and libseccomp give both). --unconfined runs the code with your own rights."
            )

    def call(self, source: str, functions: Sequence[str], inputs: Arrays) -> Arrays:
        """What the driver makes of the first of `functions` in `source`, or `ProgramError`."""
        try:
            with self._line() as line:
                header, outputs = self._exchange(line, source, functions, inputs)
        except (EOFError, OSError) as error:
            raise SandboxError(f"The sandbox stopped: {error!r}") from error
        if header.get("late") is True:
            raise ProgramTimeoutError(
                f"The program ran past its limit of {self._settings.seconds:g} s for one call."
            )
        if "error" in header:
            raise ProgramError(str(header["error"]).encode(errors="replace").decode()[-8000:])
        return outputs

    def _exchange(
        self, line: socket.socket, source: str, functions: Sequence[str], inputs: Arrays
    ) -> tuple[dict[str, Any], Arrays]:
        limits = self._settings
        call = {"source": source, "functions": list(functions)}
        message: tuple[dict[str, Any], Arrays] | None
        with _new_channel(line) as channel:
            wire.send(channel, {**call, "memory_bytes": limits.memory_mb * MEGABYTE}, inputs)
            state, _ = wire.receive(channel)
            if not state["confined"]:
                raise SandboxError(f"The sandbox could not confine a program: {state['error']}")
            try:
                deadline = time.monotonic() + limits.seconds
                message = wire.receive(channel, limits.output_mb * MEGABYTE, deadline)
            except TimeoutError:
                message = {"late": True}, {}
            except ValueError as error:
                message = {"error": f"The program's output was refused: {error}."}, {}
            except (EOFError, ConnectionError):
                message = None
        line.sendall(b"k")
        ending, _ = wire.receive(line)
        return message or ({"error": f"The program died (exit status {ending['exit']})."}, {})

    @contextmanager
    def _line(self) -> Iterator[socket.socket]:
        """The line to an idle keeper, which is reused only after an orderly call."""
        _ = self.layers
        with self._lock:
            if not self._idle:
                self._lines.append(_new_channel(self._control))
                self._idle.append(self._lines[-1])
            line = self._idle.pop()
        try:
            yield line
        except BaseException:
            line.close()
            raise
        self._idle.append(line)


def _new_channel(line: socket.socket) -> socket.socket:
    ours, theirs = socket.socketpair()
    with theirs:
        socket.send_fds(line, [b"c"], [theirs.fileno()])
    return ours
