"""`fetch`: an event's open data, from the Gravitational Wave Open Science Center."""

import warnings
from pathlib import Path, PurePosixPath
from typing import Literal
from urllib.parse import urlsplit

import requests
import tenacity
from attrs import field, frozen
from gwosc.api import DEFAULT_URL
from gwosc.locate import get_event_urls

from chirpsmith import config, hooks
from chirpsmith.config import doc
from chirpsmith.errors import DataError
from chirpsmith.files import PathLike, cache_folder, written_whole
from chirpsmith.gw.formats.hdf5 import read_hdf5

_TIMEOUT_SECONDS = 60


@frozen
class FetchSettings:
    seconds: Literal[32, 4096] = field(
        default=32, metadata=doc("The length of file to prefer. Newer events have only 4096 s.")
    )
    rate: Literal[4096, 16384] = field(default=4096, metadata=doc("The sample rate, in Hz."))
    host: str = field(default=DEFAULT_URL, metadata=doc("The server's address."))


def fetch(
    event: str, *, out: PathLike | None = None, settings: config.Settings | None = None
) -> list[Path]:
    """Download each detector's strain round `event`, unless it is there already.

    Files go to the folder `out`, or to the cache.
    """
    options = config.build(FetchSettings, config.sections(settings)["fetch"], "fetch")
    folder = Path(out) if out else cache_folder() / "gwosc"
    try:
        with warnings.catch_warnings(action="ignore"):
            urls = get_event_urls(
                event, duration=options.seconds, sample_rate=options.rate, host=options.host
            )
        paths = [_download(url, folder) for url in urls]
    except (requests.RequestException, tenacity.RetryError) as error:
        response = getattr(error, "response", None)
        if response is not None and response.status_code == 404 and "/api/" in response.url:
            raise DataError(f"{options.host} knows no event named {event!r}.") from error
        raise DataError(f"Cannot fetch {event} from {options.host}: {error}") from error
    if not paths:
        raise DataError(f"{options.host} has no strain files for {event}.")
    return paths


def _download(url: str, folder: Path) -> Path:
    path = folder / PurePosixPath(urlsplit(url).path).name
    if path.is_file():
        return path
    with requests.get(url, stream=True, timeout=_TIMEOUT_SECONDS) as response:
        response.raise_for_status()
        size = int(response.headers.get("Content-Length", 0))
        with written_whole(path) as scratch:
            with scratch.open("wb") as file:
                for block in response.iter_content(2**20):
                    file.write(block)
                    hooks.progress(path.name, file.tell(), max(size, file.tell()))
            read_hdf5(scratch)  # an error page or a cut-off file must not be kept
    return path
