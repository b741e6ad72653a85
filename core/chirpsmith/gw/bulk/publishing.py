"""The files that a paper needs: candidates, background, time accounting, plot and provenance."""

import json
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from chirpsmith.config import differences, flattened
from chirpsmith.errors import DataError
from chirpsmith.files import read_json, write_text
from chirpsmith.gw.reading import FLAGS
from chirpsmith.gw.results import SearchResult
from chirpsmith.gw.triggers import Triggers, write_events
from chirpsmith.locks import locked
from chirpsmith.spreadsheets import write_csv

FORMAT_VERSION = 1
_PROVENANCE = "provenance.json"


def _table(result: SearchResult) -> Triggers:
    """Loudest first, with every flag whether or not the files had masks."""
    import lal

    ranked = result.triggers.loudest(len(result.triggers))
    stamps = (lal.GPSToUTC(int(time))[:6] for time in ranked.time)
    utc = np.array(["{}-{:02}-{:02}T{:02}:{:02}:{:02}Z".format(*s) for s in stamps], object)
    unset = {flag: np.zeros(len(ranked), bool) for flag in FLAGS if flag not in ranked.extra}
    return ranked.with_columns({**unset, "utc": utc})


def _live_times(result: SearchResult) -> dict[str, Any]:
    names = ("pipeline", "analysed_seconds", "background_seconds")
    return {name: getattr(result, name) for name in names}


def _candidates(path: Path, result: SearchResult) -> None:
    write_events(path, _table(result), _live_times(result))


def _segments(path: Path, result: SearchResult) -> None:
    fates = {"analysed": result.analysed, **result.lost}
    rows = sorted((a, b, b - a, fate) for fate, when in fates.items() for a, b in when)
    write_csv(path, [("start", "end", "seconds", "fate"), *rows])


def _background(path: Path, result: SearchResult) -> None:
    if result.background is not None:
        write_events(path, result.background, _live_times(result))


def _plot(path: Path, result: SearchResult) -> None:
    if result.background is not None:
        from chirpsmith.gw.bulk.plots import plot_cumulative

        plot_cumulative(result, path)


_WRITERS: Mapping[str, Callable[[Path, SearchResult], None]] = {
    "segments.csv": _segments,
    "background.hdf": _background,
    "ifar.png": _plot,
    "candidates.hdf": _candidates,
    "candidates.csv": _candidates,
}


@attrs.frozen
class Results:
    """A folder that the provenance claims first, so that two results' files never mix in it."""

    folder: Path
    provenance: Mapping[str, Any]
    force: bool

    def refuse_others(self) -> None:
        if self.folder.is_file():
            raise DataError(f"{self.folder} is a file; --out names a folder here.")
        if not self.force and (rival := self._rival()):
            raise DataError(
                f"{self.folder} holds {rival}. Merge to another --out, or pass --force to replace."
            )

    def write(self, result: SearchResult) -> None:
        """Files of the same results stay as they are, since a user may have added notes to them."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with locked(self.folder / ".lock"):
            self.refuse_others()
            scratch, names = self.folder / ".partial", (_PROVENANCE, *_WRITERS)
            shutil.rmtree(scratch, ignore_errors=True)
            try:
                self._draft(scratch, result)
                for name in reversed(names) if self.force else ():
                    (self.folder / name).unlink(missing_ok=True)
                for name in names:
                    if (scratch / name).exists():
                        (scratch / name).rename(self.folder / name)
            finally:
                shutil.rmtree(scratch, ignore_errors=True)

    def _draft(self, scratch: Path, result: SearchResult) -> None:
        """Earlier results go only when all that replaces them is on the disk."""
        writers = {_PROVENANCE: lambda path, _: write_text(path, self._text()), **_WRITERS}
        for name, write in writers.items():
            if self.force or not (self.folder / name).exists():
                write(scratch / name, result)

    def _text(self) -> str:
        return json.dumps({"format_version": FORMAT_VERSION, **self.provenance}, indent=2) + "\n"

    def _rival(self) -> str:
        if not (self.folder / _PROVENANCE).exists():
            return next((f"a {name}" for name in _WRITERS if (self.folder / name).exists()), "")
        stored = read_json(self.folder / _PROVENANCE, FORMAT_VERSION)
        changes = differences(flattened(stored), flattened(json.loads(self._text())))
        return changes and f"other results: {changes}"
