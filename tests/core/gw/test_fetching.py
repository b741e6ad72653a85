"""`fetch`, through the real `gwosc` package, against a loopback server."""

import pytest

import chirpsmith
from chirpsmith.errors import DataError
from chirpsmith.testing import simulated_segment
from tests.support import strain_files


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
