"""The warm process that candidates are forked from. It never holds a key, an input or the truth.

For each of the client's threads it forks a keeper. A keeper forks one child per call, and kills
it when the client says so or dies.
"""

import gc
import json
import linecache
import os
import pkgutil
import random
import signal
import socket
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np

from chirpsmith.discovery.sandbox import wire
from chirpsmith.discovery.sandbox.confinement import Confinement
from chirpsmith.discovery.tasks import Arrays

Driver = Callable[[Callable[..., Any], Arrays], Arrays]

PROGRAM_FILE = "program.py"
MAX_ERROR_CHARACTERS = 4000


def main() -> None:
    setup = json.loads(sys.argv[1])
    control = socket.socket(fileno=setup["control"])
    modules = [setup["driver"].partition(":")[0], *setup["preload"], "chirpsmith"]
    try:
        for module in modules:
            import_module(module)
        driver = pkgutil.resolve_name(setup["driver"])
        confinement = Confinement(modules)
    except Exception as error:
        wire.send(control, {"error": repr(error)})
        return
    for name in set(os.environ) - set(setup["keep"]):
        del os.environ[name]
    sys.dont_write_bytecode = True
    gc.freeze()  # a collection in a child would copy every page of the server
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    wire.send(control, {"layers": confinement.layers})
    for line in _channels(control):
        with line:
            _fork(control, _keep, line, driver, confinement)


def _keep(line: socket.socket, driver: Driver, confinement: Confinement) -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for channel in _channels(line):
        with channel:
            child = _fork(line, _serve, channel, driver, confinement)
        with suppress(OSError):
            line.recv(1)
        for kill in (os.kill, os.killpg):
            with suppress(ProcessLookupError, PermissionError):
                kill(child, signal.SIGKILL)
        wire.send(line, {"exit": os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])})


def _channels(line: socket.socket) -> Iterator[socket.socket]:
    """The sockets that the client sends, until it hangs up."""
    while descriptors := socket.recv_fds(line, 1, 1)[1]:
        yield socket.socket(fileno=descriptors[0])


def _fork(to_close: socket.socket, function: Callable[..., None], *arguments: Any) -> int:
    child = os.fork()
    if child == 0:
        try:
            to_close.close()
            function(*arguments)
        finally:
            os._exit(0)
    return child


def _serve(channel: socket.socket, driver: Driver, confinement: Confinement) -> None:
    os.setsid()
    call, inputs = wire.receive(channel)
    try:
        confinement.apply(call["memory_bytes"])
    except Exception as error:
        wire.send(channel, {"confined": False, "error": repr(error)})
        return
    wire.send(channel, {"confined": True})
    try:
        wire.send(channel, {}, driver(_load(call["source"], call["functions"]), inputs))
    except BaseException as error:
        wire.send(channel, {"error": _explain(error)})


def _load(source: str, names: list[str]) -> Callable[..., Any]:
    random.seed(0)
    np.random.seed(0)
    linecache.cache[PROGRAM_FILE] = (len(source), None, source.splitlines(True), PROGRAM_FILE)
    module = sys.modules["program"] = ModuleType("program")
    exec(compile(source, PROGRAM_FILE, "exec"), vars(module))
    for name in names:
        if hasattr(module, name):
            return getattr(module, name)
    raise NameError(f"The program defines no function named {names[0]}")


def _explain(error: BaseException) -> str:
    """A traceback of the program's own lines, which holds no path of this computer."""
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == PROGRAM_FILE]
    message = "".join(traceback.format_exception_only(error))[:MAX_ERROR_CHARACTERS]
    for folder in filter(None, sorted(sys.path, key=len, reverse=True)):
        message = message.replace(f"{folder}/", "")
    return "".join([*traceback.format_list(frames[-8:]), message]).strip()


if __name__ == "__main__":
    main()
