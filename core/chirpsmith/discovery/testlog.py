"""The log of every program that is run on test data.

Simulated data can be drawn afresh, and real data cannot: whoever tries settings until the test
score pleases has tuned on it. So uses of real data are also logged in one file for all runs.
"""

import csv
from datetime import UTC, datetime
from pathlib import Path

from platformdirs import user_state_path

from chirpsmith import hooks
from chirpsmith.files import read_text
from chirpsmith.protocols import Observed, Split
from chirpsmith.spreadsheets import append_row

NAME = "test-uses.csv"


def log_use(folder: Path, program: str, split: Split) -> None:
    """Called before the program runs, so that a use which is cut short is in the log too."""
    observed = split.observed if isinstance(split, Observed) else None
    start, end = observed or ("", "")
    run, now = str(folder.resolve()), datetime.now(UTC).isoformat(timespec="seconds")
    row = {"utc": now, "run": run, "program": program, "data": f"id:{split.identity}"}
    row |= {"start": str(start), "end": str(end)}
    if observed:
        ledger = user_state_path("chirpsmith", ensure_exists=True) / NAME  # a cache gets deleted
        if not (folder / NAME).exists() and (runs := _earlier_runs(ledger, *observed)):
            hooks.notice(
                f"This test data (GPS {start} to {end}) has been used before, by "
                f"{len(runs)} run{'s' * (len(runs) > 1)}: see {ledger}. Choosing among runs by "
                "their test scores is tuning on it."
            )
        append_row(ledger, row)
    append_row(folder / NAME, row)


def _earlier_runs(ledger: Path, start: int, end: int) -> set[str]:
    rows = csv.DictReader(read_text(ledger).splitlines() if ledger.exists() else [], restval="")
    whole = (row for row in rows if row.get("start", "").isdecimal() and row["end"].isdecimal())
    return {row["run"] for row in whole if int(row["start"]) < end and start < int(row["end"])}
