"""One strain file over HTTP, continued from where an earlier try stopped."""

from http import HTTPStatus
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

import requests
import tenacity

from chirpsmith import hooks
from chirpsmith.errors import DataError
from chirpsmith.gw.formats.hdf5 import read_hdf5
from chirpsmith.locks import locked

_TIMEOUT_SECONDS = 60
_BLOCK_BYTES = 2**16
_INTERRUPTIONS = (
    requests.ConnectionError,
    requests.Timeout,
    requests.exceptions.ChunkedEncodingError,
)
_PERSISTENT = tenacity.Retrying(
    retry=tenacity.retry_if_exception_type(_INTERRUPTIONS),
    stop=tenacity.stop_after_attempt(4),
    wait=tenacity.wait_exponential(0.1, exp_base=3),
    reraise=True,
)


def file_name(url: str) -> str:
    return PurePosixPath(urlsplit(url).path).name


def download(url: str, folder: Path) -> Path:
    """The file appears under its own name only when it is whole, and reads as HDF5."""
    path = folder / file_name(url)
    if _is_whole(path):
        return path
    folder.mkdir(parents=True, exist_ok=True)
    part, lock = (path.with_name(f".{path.name}.{ending}") for ending in ("part", "lock"))
    with locked(lock):
        if not _is_whole(path):  # or another process has just fetched it
            _PERSISTENT.copy()(_continue, url, part)
            if not _is_whole(part):
                part.unlink(missing_ok=True)
                raise DataError(f"{url} is not a whole HDF5 file.")
            part.replace(path)
    return path


def _is_whole(path: Path) -> bool:
    try:
        read_hdf5(path)
    except DataError:
        return False
    return True


def _continue(url: str, part: Path) -> None:
    held = part.stat().st_size if part.exists() else 0
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={held}-"} if held else {})
    with requests.get(url, headers=headers, stream=True, timeout=_TIMEOUT_SECONDS) as response:
        if held and response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            return  # it was stopped after the last byte
        response.raise_for_status()
        goes_on = response.status_code == HTTPStatus.PARTIAL_CONTENT
        if goes_on and not response.headers.get("Content-Range", "").startswith(f"bytes {held}-"):
            part.unlink(missing_ok=True)
            raise requests.ConnectionError("the server sent another part than was asked for")
        with part.open("ab" if goes_on else "wb") as file:
            size = file.tell() + int(response.headers.get("Content-Length", 0))
            for block in response.iter_content(_BLOCK_BYTES):
                file.write(block)
                hooks.progress("Bytes of this file", file.tell(), max(size, file.tell()))
