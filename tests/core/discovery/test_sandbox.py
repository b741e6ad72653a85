"""Each guard is tried on a file, socket or process that the test itself has made."""

import os
import socket
import sys
import textwrap
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

import chirpsmith
from chirpsmith.discovery.sandbox import Sandbox, SandboxSettings, wire
from chirpsmith.discovery.sandbox.client import SandboxError
from chirpsmith.errors import ProgramError, ProgramTimeoutError, SettingsError

DRIVER = "tests.support.toy:drive"


@pytest.fixture(scope="module")
def sandbox():
    limits = SandboxSettings(seconds=20, memory_mb=400, output_mb=1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DUMMY_API_KEY", "dummy-value")
        with Sandbox(DRIVER, (), limits) as running:
            yield running


@pytest.fixture
def confined(sandbox):
    if len(sandbox.layers) < 2:
        pytest.skip("this system lacks Landlock or libseccomp")
    return sandbox


def run(sandbox, body):
    source = "import os, numpy as np\ndef fit(x):\n" + textwrap.indent(
        textwrap.dedent(body), "    "
    )
    return sandbox.call(source, ["fit"], {"x": np.arange(3.0)})["y"]


def test_a_program_may_use_the_installed_libraries(sandbox):
    body = """
        import numba, scipy.special
        from concurrent.futures import ThreadPoolExecutor
        print("output is dropped")
        x += 1
        double = numba.njit(lambda v: 2 * v)
        return ThreadPoolExecutor().submit(double, scipy.special.gamma(x)).result()
    """
    assert run(sandbox, body).tolist() == [2, 2, 4]


def test_nothing_is_remembered_between_calls(sandbox):
    body = "np.calls = getattr(np, 'calls', 0) + 1\nreturn np.calls"
    assert [run(sandbox, body) for _ in range(3)] == [1, 1, 1]


def test_the_environment_holds_no_key(sandbox):
    assert run(sandbox, "return [not name.endswith('_THREADS') for name in os.environ]").sum() == 0


def test_a_traceback_shows_the_programs_line_and_no_path(sandbox):
    with pytest.raises(ProgramError, match=r"(?s)line 3.*reshape\(7\).*ValueError") as caught:
        run(sandbox, "return x.reshape(7)")
    assert sys.prefix not in str(caught.value)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("os._exit(3)", "exit status 3"),
        ("raise SystemExit", "SystemExit"),
        ("return np.zeros(2**18)", "larger than the limit"),
    ],
)
def test_a_bad_ending_is_a_failure_and_the_next_call_works(sandbox, body, message):
    with pytest.raises(ProgramError, match=message):
        run(sandbox, body)
    assert run(sandbox, "return 1") == 1


def test_memory_is_limited(confined):
    with pytest.raises(ProgramError, match="MemoryError"):
        run(confined, "return np.ones(2**27).sum()")


@pytest.mark.parametrize(
    "action",
    [
        "open(path).read()",
        "open(path, 'w')",
        "open(path + '.new', 'w')",
        "os.remove(path)",
        "os.chmod(path, 0)",
        "os.truncate(path, 0)",
        "os.listdir(os.path.dirname(path))",
    ],
)
def test_the_users_files_are_out_of_reach(confined, tmp_path, action):
    truth = tmp_path / "injections.hdf"
    truth.write_text("the truth")
    with pytest.raises(ProgramError, match="PermissionError"):
        run(confined, f"path = {str(truth)!r}\n{action}")
    assert truth.read_text() == "the truth"


def test_the_checkout_is_unreadable_and_the_package_unwritable(confined):
    package, checkout = Path(chirpsmith.__file__), Path(__file__).parents[3]
    assert run(confined, f"return len(open({str(package)!r}).read())") > 0
    for path, mode in ((checkout / "pyproject.toml", "r"), (package, "r+")):
        with pytest.raises(ProgramError, match="PermissionError"):
            run(confined, f"open({str(path)!r}, {mode!r})")


@pytest.mark.parametrize("kind", [socket.SOCK_STREAM, socket.SOCK_DGRAM])
def test_there_is_no_network(confined, kind):
    with socket.socket(type=kind) as listener:
        listener.bind(("127.0.0.1", 0))
        body = f"import socket\nsocket.socket(type={int(kind)}).connect({listener.getsockname()})"
        with pytest.raises(ProgramError, match="PermissionError"):
            run(confined, body)


@pytest.mark.parametrize("body", ["os.fork()", f"os.kill({os.getpid()}, 0)"], ids=["fork", "kill"])
def test_other_processes_cannot_be_started_or_signalled(confined, body):
    with pytest.raises(ProgramError, match="PermissionError"):
        run(confined, body)


def test_an_endless_loop_is_stopped():
    with Sandbox(DRIVER, (), SandboxSettings(seconds=1)) as sandbox:
        with pytest.raises(ProgramTimeoutError):
            run(sandbox, "while True: pass")
        assert run(sandbox, "return 1") == 1


def test_nothing_outlives_a_killed_parent():
    script = (
        "import numpy as np; from chirpsmith.discovery.sandbox import Sandbox\n"
        f"Sandbox({DRIVER!r}).call('def fit(x):\\n while True: pass', ['fit'], dict(x=np.ones(1)))"
    )
    parent = psutil.Popen([sys.executable, "-c", script], cwd=Path(__file__).parents[3])
    deadline = time.monotonic() + 60
    while len(family := parent.children(recursive=True)) < 3 or not family[-1].cpu_times().user:
        assert time.monotonic() < deadline
        time.sleep(0.05)
    parent.kill()
    parent.wait()
    while any(map(_is_alive, family)):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def _is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_model_written_code_needs_confinement_or_a_waiver(monkeypatch):
    monkeypatch.setattr(Sandbox, "layers", ("seccomp",))
    with Sandbox(DRIVER) as sandbox, pytest.raises(SettingsError, match=r"landlock.*--unconfined"):
        sandbox.require_confinement()
    with Sandbox(DRIVER, (), SandboxSettings(unconfined=True)) as sandbox:
        sandbox.require_confinement()


def test_a_missing_driver_is_not_blamed_on_the_program():
    with Sandbox("no_such_module:drive") as sandbox, pytest.raises(SandboxError, match="no_such"):
        run(sandbox, "return 1")


@pytest.mark.parametrize(
    "header", [b'[{}, [["y", "|O", [1]]]]', b'[{}, [["y", "<f8", [-1]]]]', b"[1, 2]", b"\x80\x04K"]
)
def test_only_plain_numeric_arrays_cross_the_wall(header):
    ours, theirs = socket.socketpair()
    with ours, theirs, pytest.raises(ValueError):
        theirs.sendall(len(header).to_bytes(4) + header + bytes(8))
        wire.receive(ours, max_bytes=100)
