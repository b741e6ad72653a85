"""`fetch`, through the real `gwosc` package, against a loopback server."""

from urllib.parse import parse_qs, urlsplit

import attrs
import pytest

import chirpsmith
from chirpsmith.errors import DataError
from chirpsmith.gw.reading import read_strain
from chirpsmith.testing import simulated_segment
from tests.support import strain_files
from tests.support.archives import Archive


@pytest.fixture
def archive(server, tmp_path):
    """What the server answers for each file's path."""
    from gwosc.api import v2

    v2.JSON_CACHE.clear()
    files = {
        f"/files/{s.detector}.hdf5": (
            200,
            strain_files.gwosc(tmp_path / s.detector, s).read_bytes(),
        )
        for s in simulated_segment(32, [16]).series
    }

    def answer(call):
        if call.path.startswith("/api/v2/event-versions/GW000101/strain-files"):
            listed = [{"download_url": server.url + path} for path in files]
            return 200, {"num_pages": 1, "next": None, "results": listed}
        return files.get(call.path, (404, {}))

    server.answer = answer
    return files


def fetch(server, folder, event="GW000101"):
    return chirpsmith.fetch(event, out=folder / "got", settings={"fetch.host": server.url})


def test_fetched_files_can_be_searched_and_are_downloaded_once(server, archive, tmp_path):
    paths = fetch(server, tmp_path)
    assert "duration=32" in server.calls[0].path
    assert chirpsmith.search(paths, pipeline="coherent").analysed_seconds == 28
    assert fetch(server, tmp_path) == paths
    assert sum(call.path.startswith("/files") for call in server.calls) == 2


def test_a_file_that_was_cut_short_since_is_fetched_again(server, archive, tmp_path):
    path = fetch(server, tmp_path)[0]
    path.write_bytes((whole := path.read_bytes())[:9999])
    assert fetch(server, tmp_path)[0].read_bytes() == whole


def test_a_server_that_is_not_gwosc_is_named(server, archive, tmp_path):
    server.answer = lambda call: (200, {"hello": 1})
    with pytest.raises(DataError, match="does not answer as GWOSC does"):
        fetch(server, tmp_path)


def test_an_unknown_event_is_named(server, archive, tmp_path):
    with pytest.raises(DataError, match="no event named 'GW999999'"):
        fetch(server, tmp_path, "GW999999")


@pytest.mark.parametrize(
    "answer", [(200, b"half", {"Content-Length": 99}), (200, b"<html>"), (503, {})]
)
def test_a_broken_download_leaves_no_file(server, archive, tmp_path, answer):
    archive["/files/H1.hdf5"] = answer
    with pytest.raises(DataError):
        fetch(server, tmp_path)
    assert not list(tmp_path.glob("got/[!.]*"))


START = 1_240_000_000


@pytest.fixture
def bulk(server, tmp_path):
    """Three files' time, of which L1 lacks the second. The server honours Range."""
    from gwosc.api import v2

    v2.JSON_CACHE.clear()
    layout = Archive(START, 3, 32, off={("L1", "DATA"): [(32, 64)]}, compression=None)
    files = {path.name: path.read_bytes() for path in layout.write(tmp_path / "served").iterdir()}

    def page(results):
        return 200, {"num_pages": 1, "next": None, "results": results}

    def answer(call):
        url = urlsplit(call.path)
        if url.path == "/api/v2/runs":
            runs = {"O2": (START - 999, START - 99), "O3a": (START, START + 999)}
            return page([{"name": n, "gps_start": a, "gps_end": b} for n, (a, b) in runs.items()])
        if url.path == "/api/v2/runs/O3a/strain-files":
            ours = [name for name in files if parse_qs(url.query)["detector"][0] in name]
            return page([{"hdf5_url": f"{server.url}/files/{name}"} for name in ours])
        if url.path == "/api/v2/event-versions":
            return page([{"name": "GW990101", "gps": START + 10.2}])
        content = files[url.path.removeprefix("/files/")]
        if held := call.headers.get("range"):
            first = int(held.removeprefix("bytes=").removesuffix("-"))
            whole = f"bytes {first}-{len(content) - 1}/{len(content)}"
            return 206, content[first:], {"Content-Range": whole}
        return 200, content

    server.answer = answer
    return files


def fetch_range(server, folder, start=START, end=START + 96):
    settings = {"fetch.host": server.url}
    return chirpsmith.fetch(start=start, end=end, out=folder / "got", settings=settings)


def test_a_range_is_fetched_once_with_its_gaps_and_known_events(server, bulk, tmp_path, notices):
    paths = fetch_range(server, tmp_path, end=START + 63.5)
    assert [path.name[:1] for path in paths] == ["H", "L", "H"]
    assert "There are no L1 files for 32 s of that range." in notices
    assert read_strain(paths).known == {"GW990101": START + 10.2}
    assert len(fetch_range(server, tmp_path)) == 5
    assert sum(call.path.startswith("/files") for call in server.calls) == 5


@pytest.mark.parametrize("honours_range", [True, False])
def test_a_download_that_was_cut_off_goes_on(server, bulk, tmp_path, honours_range):
    sound, name = server.answer, min(bulk)

    def failing(call):
        if "range" in call.headers:
            return 503, {}
        cut = 200, bulk[name][:300_000], {"Content-Length": len(bulk[name])}
        return cut if name in call.path else sound(call)

    server.answer = failing
    with pytest.raises(DataError, match="Run it again"):
        fetch_range(server, tmp_path)
    assert not list(tmp_path.glob("got/*.hdf5"))
    server.calls.clear()
    server.answer = sound if honours_range else lambda call: sound(attrs.evolve(call, headers={}))
    assert {path.name: path.read_bytes() for path in fetch_range(server, tmp_path)} == bulk
    assert int(server.calls[0].headers["range"][6:-1]) > 200_000


@pytest.mark.parametrize(
    ("start", "end", "words"),
    [
        (START, None, "either"),
        (START, START - 1, "rising"),
        (START, START + 1e8, "400 days"),
        (START + 5000, START + 6000, "no strain files"),
    ],
)
def test_a_bad_range_is_refused(server, bulk, tmp_path, start, end, words):
    with pytest.raises(chirpsmith.ChirpsmithError, match=words):
        fetch_range(server, tmp_path, start, end)
