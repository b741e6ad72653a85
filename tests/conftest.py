import os
from pathlib import Path

import pytest
from hypothesis import settings

from chirpsmith import hooks
from chirpsmith_plugins.studies import listener
from tests.support import toy
from tests.support.servers import Loopback

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

# Tests run on every core already, where the numerical libraries' own threads would only spin.
os.environ.setdefault("OMP_NUM_THREADS", "1")

SHARED = Path(os.environ.get("CHIRPSMITH_SHARED", Path(__file__).parents[2] / "shared"))


def _shared(name):
    if not (SHARED / name).is_dir():
        pytest.skip(f"needs {name}/ in ../shared, or in the folder named by CHIRPSMITH_SHARED")
    return SHARED / name


@pytest.fixture(scope="session")
def open_data():
    return _shared("data")


@pytest.fixture(scope="session")
def open_data_if_any():
    return SHARED / "data" if (SHARED / "data").is_dir() else None


@pytest.fixture(scope="session")
def scoring_case():
    return _shared("cases/scoring")


@pytest.fixture(scope="session", autouse=True)
def isolated(tmp_path_factory):
    """Tests use a cache and logs of their own, and never the user's keys or servers."""
    with pytest.MonkeyPatch.context() as patch:
        own = tmp_path_factory.getbasetemp()
        shared = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own
        patch.setenv("CHIRPSMITH_CACHE", str(shared / "cache"))
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        for name in list(os.environ):
            if name.startswith(("OPENAI_", "ANTHROPIC_", "CHIRPSMITH_CACHE_")):
                patch.delenv(name)
        yield


@pytest.fixture(autouse=True)
def no_automatic_report(request):
    """Drawing one takes longer than a toy search. The tests of studies keep it."""
    hooks.events()
    if "studies" not in request.path.parts:
        hooks.manager.unregister(listener)
    yield
    if not hooks.manager.is_registered(listener):
        hooks.register(listener)


@pytest.fixture
def toy_plugins():
    with hooks.listening(toy.Components()):
        yield


@pytest.fixture
def server():
    with Loopback() as running:
        yield running


@pytest.fixture
def notices():
    heard = []

    class Listener:
        @hooks.hookimpl
        def chirpsmith_notice(self, message):
            heard.append(message)

    with hooks.listening(Listener()):
        yield heard
