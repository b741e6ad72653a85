"""The command line, in this process or in one of its own."""

import io
import resource
import signal
import subprocess
import sys
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

import pytest

from chirpsmith.cli.main import main


def output_of(*words):
    """What a command prints. It must succeed."""
    with redirect_stdout(io.StringIO()) as printed, pytest.raises(SystemExit) as ending:
        main([str(word) for word in words])
    assert ending.value.code == 0, ending.value.code
    return printed.getvalue()


def error_of(*words):
    """A command's error, which must be one line."""
    with pytest.raises(SystemExit) as ending:
        main([str(word) for word in words])
    message = str(ending.value.code)
    assert message.startswith("Error: ") and "\n" not in message, message
    return message


def started(*words):
    """A command in a process group of its own, as a shell starts it. It knows the toy problem."""
    # A test run in the background ignores Ctrl-C, and would hand that on.
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    script = f"import sys; sys.path.append({str(Path(__file__).parents[2])!r}); import runpy; "
    script += "runpy.run_module('tests.support.toy', run_name='__main__')"
    try:
        return subprocess.Popen(
            [sys.executable, "-c", script, *map(str, words)],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )
    finally:
        signal.signal(signal.SIGINT, usual)


@contextmanager
def files_of_at_most(size):
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, usual[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
