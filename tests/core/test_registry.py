import subprocess
import sys

import attrs
import pytest

import chirpsmith
from chirpsmith import hooks, registry
from chirpsmith.errors import PluginError, SettingsError


def test_a_misspelt_plugin_gets_the_nearest_names():
    with pytest.raises(SettingsError, match="Did you mean 'evo-mcts'"):
        chirpsmith.load("strategy", "evo_mtcs")


def test_listing_imports_no_plugin_and_nothing_heavy():
    code = "import sys, chirpsmith; chirpsmith.plugins(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"chirpsmith_plugins", "numpy"} & set(modules)


@pytest.mark.parametrize(
    "plugin", [f"{kind}:{name}" for kind, names in chirpsmith.plugins().items() for name in names]
)
def test_every_setting_of_a_built_in_is_explained(plugin):
    (described,) = registry.describe(plugin)
    assert described["summary"]
    assert all(setting["help"] for setting in described["settings"])


def test_a_broken_installed_plugin_hurts_only_its_users(tmp_path, monkeypatch):
    info = tmp_path / "broken-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: broken\nVersion: 1\n")
    groups = ("pipelines", "commands", "hooks")
    (info / "entry_points.txt").write_text(
        "".join(f"[chirpsmith.{group}]\nbroken = no_such_module:Thing\n" for group in groups)
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))

    def run(*words):
        command = [sys.executable, "-m", "chirpsmith", *words]
        return subprocess.run(command, capture_output=True, text=True)

    assert "broken" in run("plugins").stdout
    assert run("plugins", "spectrogram").returncode == run("--help").returncode == 0
    assert "cannot be imported" in run("plugins", "broken").stderr


def test_a_component_from_a_notebook_is_checked_against_its_protocol():
    @attrs.frozen
    class Halfway:
        def ask(self, turn): ...

    class Offer:
        @hooks.hookimpl
        def chirpsmith_components(self):
            return [("strategy", "halfway", Halfway)]

    with hooks.listening(Offer()), pytest.raises(PluginError, match="lacks tell"):
        chirpsmith.load("strategy", "halfway")
    assert "halfway" not in chirpsmith.plugins()["strategy"]


def test_a_misspelt_hook_is_refused():
    class Listener:
        @hooks.hookimpl
        def chirpsmith_notise(self, message): ...

    with pytest.raises(PluginError, match="chirpsmith_notise"):
        hooks.register(Listener())


def test_plugins_load_after_the_metadata_backport_has_been_imported():
    pytest.importorskip("importlib_metadata")  # as Dask does on Python 3.11
    script = "import importlib_metadata, chirpsmith.training as t; t.trainer_class('surrogate'); "
    script += "import chirpsmith; chirpsmith.load('strategy', 'random')"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_what_reads_only_triggers_does_not_import_numba():
    code = "import sys; from chirpsmith import merge, score; assert 'numba' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
