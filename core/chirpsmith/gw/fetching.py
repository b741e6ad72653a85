"""`fetch`: open data from the Gravitational Wave Open Science Center, by event or by GPS range."""

import re
import shutil
import warnings
from pathlib import Path
from typing import Literal

import requests
import tenacity
from attrs import field, frozen
from gwosc.api import DEFAULT_URL, v2
from gwosc.locate import get_event_urls

from chirpsmith import config, hooks
from chirpsmith.caching import cache_folder
from chirpsmith.config import doc
from chirpsmith.errors import DataError, SettingsError
from chirpsmith.files import PathLike
from chirpsmith.gw import catalogue, spans
from chirpsmith.gw.downloading import download, file_name
from chirpsmith.gw.timetables import GPS_RANGE
from chirpsmith.spreadsheets import write_csv

LONGEST_SECONDS = 400 * 86400
_FILE_SECONDS = 4096
_PAGE_SIZE = 500
_BYTES_PER_SAMPLE = 8
_NAMED_SPAN = re.compile(r"-(\d+)-(\d+)\.\w+$")
_FAILURES = (requests.RequestException, tenacity.RetryError)
_ODD_ANSWERS = (KeyError, TypeError)


@frozen
class FetchSettings:
    seconds: Literal[32, 4096] = field(
        default=32, metadata=doc("The length of file to prefer. Newer events have only 4096 s.")
    )
    rate: Literal[4096, 16384] = field(default=4096, metadata=doc("The sample rate, in Hz."))
    detectors: tuple[str, ...] = field(
        default=("H1", "L1"), metadata=doc("Whose strain to fetch for a GPS range.")
    )
    host: str = field(default=DEFAULT_URL, metadata=doc("The server's address."))


def fetch(
    event: str | None = None,
    *,
    start: float | None = None,
    end: float | None = None,
    out: PathLike | None = None,
    settings: config.Settings | None = None,
) -> list[Path]:
    """Download the strain round `event`, or from GPS `start` to `end`, unless it is there already.

    Files go to the folder `out`, or to the cache. A download that was cut off is continued.
    """
    options = config.build(FetchSettings, config.sections(settings)["fetch"], "fetch")
    folder = Path(out) if out else cache_folder() / "gwosc"
    if (start is None, end is None) != (bool(event),) * 2:
        raise SettingsError("Give either an event's name, or --start and --end.")
    span = None if start is None or end is None else _whole_seconds(start, end)
    wanted = "GPS {} to {}".format(*span) if span else event
    try:
        urls = _urls(span or str(event), options)
        if not urls:
            raise DataError(f"{options.host} has no strain files for {wanted}.")
        if span:
            _announce(urls, span, folder, options)
            _list_known_events(span, folder, options.host)
        paths = []
        for url in urls:
            paths.append(download(url, folder))
            hooks.progress("Files", len(paths), len(urls))
    except _FAILURES as error:
        response = getattr(error, "response", None)
        if (
            event
            and response is not None
            and response.status_code == 404
            and "/api/" in response.url
        ):
            raise DataError(f"{options.host} knows no event named {event!r}.") from error
        raise DataError(
            f"Cannot fetch {wanted} from {options.host}: {error}. Run it again to go on."
        ) from error
    return paths


def _whole_seconds(start: float, end: float) -> spans.Span:
    if not GPS_RANGE[0] <= start < end < GPS_RANGE[1]:
        raise SettingsError("--start and --end must be rising GPS times, such as 1126259462.")
    if end - start > LONGEST_SECONDS:
        raise SettingsError(f"One fetch covers at most {LONGEST_SECONDS // 86400} days.")
    return int(start), -int(-end // 1)


def _urls(wanted: spans.Span | str, options: FetchSettings) -> list[str]:
    try:
        with warnings.catch_warnings(action="ignore"):
            if not isinstance(wanted, str):
                return _range_urls(wanted, options)
            return get_event_urls(
                wanted, duration=options.seconds, sample_rate=options.rate, host=options.host
            )
    except _ODD_ANSWERS as error:
        raise DataError(f"{options.host} does not answer as GWOSC does: {error!r}") from error


def _range_urls(span: spans.Span, options: FetchSettings) -> list[str]:
    """The bulk releases' files. `gwosc.locate.get_urls` would refuse a range with any gap in it."""
    query = {"host": options.host, "pagesize": _PAGE_SIZE}
    wider = span[0] - _FILE_SECONDS, span[1]  # for the file in which the range begins
    offers = [
        (run["name"], detector)
        for run in v2.fetch_runs(**query)
        for detector in options.detectors
        if run["gps_start"] < span[1] and span[0] < run["gps_end"]
        if detector in run.get("detectors", options.detectors)
    ]
    # Releases can overlap, and the first to offer a detector's file keeps it.
    found: dict[tuple[spans.Span, str], str] = {}
    for run, detector in offers:
        for file in v2.fetch_run_strain_files(run, detector, *wider, options.rate, **query):
            held = _span_of(file["hdf5_url"])
            if held[0] < span[1] and span[0] < held[1]:
                found.setdefault((held, detector), file["hdf5_url"])
    return [found[key] for key in sorted(found)]


def _span_of(url: str) -> spans.Span:
    named = _NAMED_SPAN.search(file_name(url))
    if not named:
        raise DataError(f"{url} is not named as a GWOSC file is.")
    return int(named[1]), int(named[1]) + int(named[2])


def _announce(urls: list[str], span: spans.Span, folder: Path, options: FetchSettings) -> None:
    """Say what there is, and stop if it cannot fit."""
    for detector in options.detectors:
        held = spans.union(_span_of(url) for url in urls if f"-{detector}_" in file_name(url))
        if lacking := spans.seconds(spans.subtract([span], held)):
            hooks.notice(f"There are no {detector} files for {lacking} s of that range.")
    waiting = [url for url in urls if not (folder / file_name(url)).exists()]
    size = spans.seconds(map(_span_of, waiting)) * options.rate * _BYTES_PER_SAMPLE
    folder.mkdir(parents=True, exist_ok=True)
    # Gaps compress to nothing, so real files can take half of this.
    if size / 2 > (free := shutil.disk_usage(folder).free):
        raise DataError(
            f"{len(waiting)} files need up to {size / 1e9:.0f} GB, and {folder} has "
            f"{free / 1e9:.0f} GB free. Choose a shorter range, or another --out."
        )
    hooks.notice(f"Fetching {len(waiting)} of {len(urls)} files, up to {size / 1e9:.1f} GB.")


def _list_known_events(span: spans.Span, folder: Path, host: str) -> None:
    """Beside the strain, where `search` and `discover` find them. They may be newer than ours."""
    path = folder / catalogue.BESIDE_STRAIN.replace("*", "-{}-{}".format(*span))
    if path.exists():
        return
    try:
        listed = v2.fetch_event_versions(segment=span, host=host, pagesize=_PAGE_SIZE)
        events = {str(event["name"]): float(event["gps"]) for event in listed}
    except (*_FAILURES, *_ODD_ANSWERS) as error:
        hooks.notice(f"The known events of that range could not be listed: {error!r}")
        return
    write_csv(path, [("name", "gps"), *sorted(events.items())])
