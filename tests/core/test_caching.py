import json
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

import attrs
import pytest

import chirpsmith
from chirpsmith import caching, registry
from chirpsmith.caching import cached, file_key, keys, leased
from chirpsmith.errors import SettingsError
from chirpsmith.gw.bulk.provenance import pipeline_identity
from chirpsmith.gw.features import Feature
from tests.support.commands import error_of, output_of


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """A cache with room for two entries."""
    monkeypatch.setenv("CHIRPSMITH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("CHIRPSMITH_CACHE_GB", "2.5e-6")
    return tmp_path / "cache"


def fill(entry):
    (entry / "data").write_bytes(bytes(1000))


def used(key, kind="things", days_ago=0):
    with leased():
        entry = cached(kind, key, fill)
    os.utime(entry.with_suffix(".use"), (time.time() - days_ago * 86_400,) * 2)
    return entry


def test_the_least_recently_used_goes_first():
    first, second = used(1, days_ago=2), used(2, days_ago=1)
    with leased():
        assert cached("things", 1, lambda _: pytest.fail("it was made again")) == first
    third = used(3)
    assert [entry.exists() for entry in (first, second, third)] == [True, False, True]
    assert len(list(first.parent.iterdir())) == 4  # and no lock of the second


def test_what_is_in_use_stays_even_over_the_limit():
    with leased():
        held = [cached("things", key, fill) for key in range(4)]
        assert all(entry.exists() for entry in held)
    used(4)
    assert chirpsmith.cache().bytes == 2000


def test_another_process_keeps_its_entry_until_it_is_killed():
    entry = used(1)
    script = "from chirpsmith.caching import cached; cached('things', 1, None); print(); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-uc", script], **pipes) as other:
        other.stdout.readline()
        assert "What is left is in use" in output_of("cache", "--clear") and entry.exists()
        other.kill()
    assert chirpsmith.cache(clear=True).freed_bytes == 1000 and not entry.exists()


def test_two_that_want_one_entry_make_it_once(notices):
    made, began = [], threading.Event()

    def slowly(entry):
        made.append(entry)
        began.set()
        deadline = time.monotonic() + 30
        while not notices and time.monotonic() < deadline:
            time.sleep(0.01)
        fill(entry)

    with ThreadPoolExecutor(1) as other:
        theirs = other.submit(cached, "things", 1, slowly)
        began.wait(30)
        assert cached("things", 1, slowly) == theirs.result()
    assert len(made) == 1 and "Waiting for another process" in notices[0]


def test_an_interrupted_or_killed_build_is_never_used(folder):
    def interrupted(entry):
        fill(entry)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached("things", 1, interrupted)
    assert chirpsmith.cache().bytes == 0
    abandoned = folder / "things" / f"{keys.digest(1)}.99999.partial"
    abandoned.mkdir()
    fill(abandoned)
    assert chirpsmith.cache().bytes == 1000
    assert not list(cached("things", 1, lambda _: None).iterdir()) and not abandoned.exists()


def test_downloads_are_kept_for_a_month(folder):
    (folder / "gwosc").mkdir(parents=True)
    old, new = (folder / "gwosc" / name for name in ("old.hdf5", "new.hdf5"))
    for path, days in ((old, 31), (new, 29)):
        path.write_bytes(bytes(3000))
        os.utime(path, (time.time() - days * 86_400,) * 2)
    used(1)
    assert (old.exists(), new.exists()) == (False, True)
    (arriving := folder / "gwosc/.next.hdf5.partial").touch()
    chirpsmith.cache("gwosc", clear=True)
    assert list(arriving.parent.iterdir()) == [arriving]


def test_the_command_lists_and_clears_only_what_is_the_caches(folder):
    used(1, "banks"), cached("things", 2, fill)
    mine = folder / "thesis" / ("a" * 16) / "chapter.tex"
    mine.parent.mkdir(parents=True)
    mine.write_text("mine")
    listed = json.loads(output_of("cache", "--json"))
    assert (list(listed["kinds"]), listed["bytes"]) == (["banks", "things"], 2000)
    assert "Did you mean 'banks'" in error_of("cache", "bank", "--clear")
    assert "Freed 0 bytes" in output_of("cache", "gwosc", "--clear")
    assert "Freed 1.0 kB" in output_of("cache", "banks", "--clear")
    assert "things" in output_of("cache")
    assert chirpsmith.cache(clear=True).bytes == 0 and mine.read_text() == "mine"


@pytest.mark.parametrize(("stop", "left"), [(KeyboardInterrupt, ["data"]), (ValueError, [])])
def test_a_build_that_resumes_keeps_its_work_unless_it_failed(stop, left):
    def stopped(entry):
        fill(entry)
        raise stop

    with pytest.raises(stop):
        cached("things", 1, stopped, resumes=True)
    entry = cached("things", 1, lambda entry: (entry / "rest").touch(), resumes=True)
    assert sorted(path.name for path in entry.iterdir()) == [*left, "rest"]


def test_a_limit_that_is_no_number_is_refused(monkeypatch):
    monkeypatch.setenv("CHIRPSMITH_CACHE_GB", "lots")
    with pytest.raises(SettingsError, match="CHIRPSMITH_CACHE_GB"):
        used(1)


def test_another_release_has_other_entries(monkeypatch):
    first = used(1)
    monkeypatch.setattr(keys, "_releases", lambda: ["99"])
    assert used(1) != first


def test_a_file_replaced_by_one_of_the_same_size_and_date_has_another_key(tmp_path):
    path = tmp_path / "strain"
    path.write_text("one")
    key, state = file_key([path]), path.stat()
    time.sleep(0.02)  # a tick of the file system's clock
    path.write_text("two")
    os.utime(path, ns=(state.st_atime_ns, state.st_mtime_ns))
    assert file_key([path]) != key


def test_a_plugins_key_follows_its_code_settings_and_files(tmp_path, monkeypatch):
    module, model = tmp_path / "lone_plugin.py", tmp_path / "model.npz"
    module.write_text("import attrs\n@attrs.frozen\nclass Thing:\n    model: str\n")
    model.write_text("weights")
    monkeypatch.syspath_prepend(tmp_path)
    thing = import_module("lone_plugin").Thing(str(model))
    found = [registry.component_key(each) for each in (thing, attrs.evolve(thing, model="other"))]
    (tmp_path / "neighbour.py").write_text("# no part of it")
    assert registry.component_key(thing) == found[0]
    for changed in (model, module):
        changed.write_text(changed.read_text() + "# more")
        found.append(registry.component_key(thing))
    assert len(set(map(keys.digest, found))) == 4


def test_a_plugins_key_follows_any_module_of_its_package(tmp_path, monkeypatch):
    inner = tmp_path / "deep_plugin/inner"
    inner.mkdir(parents=True)
    (inner / "__init__.py").write_text(
        "import attrs\n@attrs.frozen\nclass Thing: ...\ndef one(): ..."
    )
    monkeypatch.syspath_prepend(tmp_path)
    found = []
    for text in ("SCALE = 1", "SCALE = 2"):
        (inner.parent / "__init__.py").write_text(text)
        module = import_module("deep_plugin.inner")
        feature, pipeline = Feature("mine", "", module.one), module.Thing()
        found.append(
            [registry.class_key(module.Thing), feature.stored_key, pipeline_identity(pipeline)]
        )
    assert all(before != after for before, after in zip(*found, strict=True))


KERNEL = """
from chirpsmith.gw.compiling import kernel
from .parts import part

@kernel("f8()")
def whole():
    return part()
"""
PART = "from chirpsmith.gw.compiling import jitable\n@jitable\ndef part():\n    return {}\n"


@pytest.mark.parametrize("writable", [True, False])
def test_a_kernel_is_compiled_once_and_again_if_what_it_calls_changes(
    tmp_path, monkeypatch, writable
):
    from chirpsmith.gw import compiling

    package = tmp_path / "kernels_of_a_test"
    package.mkdir()
    (package / "main.py").write_text(KERNEL)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(compiling, "_USERS_FOLDER", "")
    if not writable:  # permissions would not stop root
        monkeypatch.setattr(os, "access", lambda *_, **__: False)

    def in_a_new_process(value):
        (package / "parts.py").write_text(PART.format(value))
        compiling._compiled_folder.cache_clear()
        whole = import_module(f"{package.name}.main").whole
        for name in ("", ".main", ".parts"):
            del sys.modules[package.name + name]
        return whole(), len(whole.stats.cache_hits)

    assert [in_a_new_process(value) for value in (1.0, 1.0, 2.0)] == [(1, 0), (1, 1), (2, 0)]
    assert (package / "__pycache__").exists() == writable
    assert (caching.cache_folder() / "kernels").exists() != writable
