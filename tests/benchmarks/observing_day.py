"""A day of simulated noise in GWOSC's layout, searched whole and in shards.

Run: uv run python -m tests.benchmarks.observing_day FOLDER archive|single|shards|check|rerank|week

The steps go in that order, and FOLDER needs 6 GB. `--real DIR` names a folder with GWOSC's 32 s
files of GW150914, which then stand in one of the archive's gaps.
"""

import argparse
import json
import os
import signal
import subprocess
import time
from pathlib import Path

import attrs
import numpy as np

from chirpsmith.gw.bulk.chunks import read_chunk, write_chunk
from chirpsmith.gw.bulk.folder import WorkFolder
from chirpsmith.gw.reading import read_strain
from chirpsmith.gw.triggers import read_events
from chirpsmith_plugins.problems.ranking.vocabulary import NEWSNR
from tests.support.archives import Archive

START, FILES, SHARDS = 1126256640 - 10 * 4096, 22, 4
GW150914 = 1126259462.4
MERGERS = [*np.linspace(1500.3, 88000.7, 19).tolist(), 5 * 4096 + 0.01]
HARDWARE_INJECTION = 60_000.5
OFF = {
    ("H1", "DATA"): [(9000, 9700), (43700, 43900), (70000, 70001)],
    ("L1", "DATA"): [(26500, 27400), (43700, 43900), (81000, 81030), (81040, 81100)],
    ("H1", "CBC_CAT1"): [(33000, 33120)],
    ("L1", "CBC_CAT2"): [(51000, 51060)],
}
VETOES = [(14000.25, 14030.5), (57330, 57360), (76000, 76300)]


def archive(options):
    files = sorted(options.real.glob("*-1126259446-32.hdf5")) if options.real else []
    real = read_strain(files).segments[0].series if files else ()
    Archive(
        START,
        FILES,
        mergers=MERGERS,
        hardware_injections=[HARDWARE_INJECTION],
        off=OFF,
        glitches_per_minute=1.0,
        real=real,
    ).write(options.folder / "strain")
    lines = [f"{START + start} {START + end}\n" for start, end in VETOES]
    (options.folder / "vetoes.txt").write_text("".join(lines))


def started(options, *words):
    command = [options.command, *map(str, words), "--json"]
    return subprocess.Popen(command, cwd=options.folder, stdout=subprocess.PIPE), time.monotonic()


def finished(label, process, began):
    facts = json.load(process.stdout)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, facts
    print(
        f"{label}: {time.monotonic() - began:.0f} s, {usage.ru_utime + usage.ru_stime:.0f} s of "
        f"CPU, largest process {usage.ru_maxrss * 1024 / 1e9:.2f} GB"
    )
    return facts


def search_words(work, workers):
    given = ("strain", "--veto", "vetoes.txt", "--set", "pipeline.population=mlgwsc1")
    return "search", *given, "--work", work, "--workers", workers


def single(options):
    began = time.monotonic()
    facts = finished("One run", *started(options, *search_words("single", options.workers)))
    minutes = (time.monotonic() - began) / 60 * 7 * 86400 / facts["analysed_seconds"]
    print(f"{facts['analysed_seconds']} s analysed; a week would take {minutes:.0f} minutes")


def shards(options):
    chunks = options.folder / "sharded/chunks"
    for shard in range(1, SHARDS + 1):
        words = (*search_words("sharded", 1), "--shard", f"{shard}/{SHARDS}")
        if shard == 2:
            (process, _), before = started(options, *words), len(list(chunks.glob("[!.]*")))
            while len(list(chunks.glob("[!.]*"))) < before + 15:
                time.sleep(0.7)
            process.send_signal(signal.SIGKILL)
            process.wait()
        print(finished(f"Shard {shard}", *started(options, *words)))
    finished("Merge", *started(options, "merge", "sharded"))


def check(options):
    whole, merged = (options.folder / name / "results" for name in ("single", "sharded"))
    assert (whole / "candidates.csv").read_bytes() == (merged / "candidates.csv").read_bytes()
    table = read_events(merged / "candidates.hdf")

    def found(gps):
        (row,) = np.flatnonzero(np.abs(table.time - gps) < 0.5)
        return {name: column[row] for name, column in table.columns().items()}

    signals = [found(START + merger) for merger in MERGERS]
    injection = found(START + HARDWARE_INJECTION)
    assert injection["hardware_injection"] and not injection["claimed"]
    print(f"The tables are equal, with {len(table)} rows and {table.extra['claimed'].sum()} claims")
    print(f"Signals: {len(signals)} found once, {sum(s['claimed'] for s in signals)} claimed")
    print(f"The hardware injection is flagged, at {injection['far_per_month']:.2g} a month")
    if options.real:
        print("GW150914:", found(GW150914))


def rerank(options):
    (options.folder / "newsnr.py").write_text(NEWSNR)
    words = ("merge", "single", "--statistic", "newsnr.py", "--force", "--workers", 1)
    print("Claimed:", finished("Re-ranking", *started(options, *words))["claimed"])


def week(options):
    """Merge seven copies of the day's triggers and background, each later than the one before."""
    day, seven = (WorkFolder(options.folder / name) for name in ("single", "week"))
    manifest, shifts = day.manifest(), range(0, 7 * FILES * 4096, FILES * 4096)
    owned = [(a + shift, b + shift) for shift in shifts for a, b in manifest.coverage.owned]
    seven.claim(attrs.evolve(manifest, coverage=attrs.evolve(manifest.coverage, owned=owned)))

    def later(triggers, shift):
        times = {name: column for name, column in triggers.columns().items() if "time" in name}
        return triggers.with_columns({name: column + shift for name, column in times.items()})

    for start, end in manifest.coverage.owned:
        chunk = read_chunk(day.chunk((start, end)))
        for shift in shifts:
            moved = {
                name: later(getattr(chunk, name), shift) for name in ("triggers", "background")
            }
            write_chunk(seven.chunk((start + shift, end + shift)), attrs.evolve(chunk, **moved))
    finished("Merging a week", *started(options, "merge", "week", "--force"))


if __name__ == "__main__":
    steps = {step.__name__: step for step in (archive, single, shards, check, rerank, week)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("step", choices=steps)
    parser.add_argument("--real", type=Path)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--command", default="chirpsmith", help="the installation to run")
    arguments = parser.parse_args()
    steps[arguments.step](arguments)
