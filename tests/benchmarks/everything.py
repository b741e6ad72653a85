"""Every command and its library call, cold and warm, on a small input and on a large one.

Run: uv run python -m tests.benchmarks.everything [small|large|NAME]...

Figures are CPU seconds of a new process and all that it starts, on one worker and under Linux. Cold
is with an empty cache and warm is the same again, with Python's and Numba's compiled files in place
for both. A library call is timed after its import. A large case runs once, as a command where there
is one. All data is simulated or made up.
"""

import ctypes
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import attrs

from tests.benchmarks.everything_inputs import GPS, Inputs
from tests.support.servers import Loopback

ROOT = Path(__file__).parents[2]
PR_SET_CHILD_SUBREAPER = 36
TOY = "tests.support.toy"
FEW_CHECKS = {"engine.prune_trials": 0, "engine.audit": 0}
SURROGATE = {"waveforms": 512, "banks": 1, "steps": 50, "validation": 10}
POSTERIOR = {"simulations": 1000, "epochs": 6, "templates": 8, "validation": 10}


@attrs.frozen
class Case:
    """`{name}` in a text stands for that one of the `Inputs`. Outputs go to `out`."""

    name: str
    words: str | None
    call: str | None = None
    """`module:name`, called with `arguments` and `options`."""
    arguments: tuple = ()
    options: dict = attrs.field(factory=dict)
    settings: dict = attrs.field(factory=dict)


def computing(name, call, words, *arguments, settings=None, **options):
    """A case whose options are spelt alike on the command line and in Python."""
    options["workers"] = 1
    flags = " ".join(f"--{key} {value}" for key, value in options.items())
    return Case(name, f"{words} {flags}", call, arguments, options, settings or {})


def discovery(name, problem, budget, settings=FEW_CHECKS, out="out"):
    options = {"problem": problem, "budget": budget, "out": out, "settings": settings}
    return computing(name, "chirpsmith:discover", "discover", **options)


def simulation(name, hours):
    return computing(name, "chirpsmith:simulate", "simulate", hours=hours, out="out")


def search(name, file, pipeline):
    return computing(name, "chirpsmith:search", f"search {file}", file, pipeline=pipeline)


def scoring(name, folder):
    events = (f"{folder}/found.hdf", f"{folder}/noise.hdf")
    words = f"score {folder} --events {' '.join(events)}"
    return Case(name, words, "chirpsmith:score", (folder,), {"events": events})


def study(name, seeds):
    call, settings = "chirpsmith_plugins.studies:ablate", {"study.seeds": seeds}
    return computing(name, call, "ablate {study}", "{study}", out="out", settings=settings)


def report(name, folder):
    return Case(name, f"report {folder}", "chirpsmith_plugins.studies:report", (folder,))


def inference(name, files):
    call = "chirpsmith_plugins.inference:infer"
    return computing(name, call, f"infer {files}", files, gps=GPS, out="out/result.json")


def training(model, section):
    options = {"out": "out/model.npz", "settings": {f"training.{k}": v for k, v in section.items()}}
    return computing(
        f"train {model}, least", "chirpsmith:train", f"train {model}", model, **options
    )


def waveforms(name, count):
    return Case(name, None, "tests.benchmarks.everything_inputs:waveforms", (count,))


SMALL = [
    Case("--help", "--help"),
    Case("plugins", "plugins", "chirpsmith:plugins"),
    Case("cache", "cache", "chirpsmith:cache"),
    Case(
        "fetch, 32 s",
        "fetch GW000101",
        "chirpsmith:fetch",
        ("GW000101",),
        {},
        {"fetch.host": "{host}"},
    ),
    simulation("simulate, 0.5 h", 0.5),
    search("search, 32 s", "{event}", "matched-filter"),
    search("search coherent, 3,001 s", "{short_prime}", "coherent"),
    search("search mfcnn, 32 s", "{event}", "mfcnn"),
    search("search mfcnn, 3,001 s", "{short_prime}", "mfcnn"),
    search("search cnn, 3,001 s", "{short_prime}", "cnn"),
    scoring("score, 10,000 triggers", "{few_triggers}"),
    discovery("discover ranking, 40 on 1.5 h", "ranking", 40, FEW_CHECKS | {"problem.hours": 1.5}),
    study("ablate toy, 2 runs of 20", 1),
    report("report, 100", "{short_run}"),
    inference("infer, 32 s", "{event}"),
    training("surrogate", SURROGATE),
    training("sbi", POSTERIOR),
    waveforms("surrogate, 10,000 waveforms", 10_000),
]
LARGE = [
    simulation("simulate, 24 h", 24),
    search("search coherent, 30,011 s", "{long_prime}", "coherent"),
    search("search mfcnn, 30,011 s", "{long_prime}", "mfcnn"),
    search("search cnn, 30,011 s", "{long_prime}", "cnn"),
    computing("simulate on 30,011 s", None, "simulate", noise="{long_prime}", out="out"),
    inference("infer, in 30,011 s", "{long_prime}"),
    scoring("score, 1,000,000 triggers", "{many_triggers}"),
    discovery("discover toy, 1,000", "curve", 1000),
    discovery("discover toy, 10,000", "curve", 10_000, out="kept"),
    discovery("discover toy, 10,000, resumed", "curve", 10_000, out="kept"),
    study("ablate toy, 20 runs of 20", 10),
    report("report, 10,000", "{long_run}"),
    waveforms("surrogate, 100,000 waveforms", 100_000),
]

LIBRARY_CALL = """
import json, pkgutil, sys, time
from chirpsmith import hooks
from tests.support import toy
hooks.register(toy.Components())
name, arguments, options = json.loads(sys.argv[1])
call = pkgutil.resolve_name(name)
before = time.process_time()
call(*arguments, **options)
print(before, flush=True)
"""


def measured(words, folder):
    """CPU seconds, GB of the largest process, and the output."""
    environment = os.environ | {"CHIRPSMITH_CACHE": str(folder / "cache"), "PYTHONPATH": str(ROOT)}
    environment |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    shutil.rmtree(folder / "out", ignore_errors=True)
    with tempfile.TemporaryFile("w+") as output:
        process = subprocess.Popen(
            [sys.executable, *words], cwd=folder, env=environment, stdout=output, stderr=output
        )
        _, status, usage = os.wait4(process.pid, 0)
        usages = [usage]
        with suppress(ChildProcessError):
            while True:
                usages.append(os.wait3(0)[2])
        output.seek(0)
        text = output.read()
    assert status == 0, text
    seconds = sum(usage.ru_utime + usage.ru_stime for usage in usages)
    return seconds, max(usage.ru_maxrss for usage in usages) / 1e6, text


def row(case, inputs, repeats):
    def given(value):
        if isinstance(value, dict):
            return {key: given(each) for key, each in value.items()}
        if isinstance(value, tuple | list):
            return list(map(given, value))
        return value.format_map(inputs) if isinstance(value, str) else value

    ways = {}
    if case.words:
        sets = [f"--set={key}={value}" for key, value in given(case.settings).items()]
        toy = "toy" in case.name
        ways["command"] = [
            "-m",
            TOY if toy else "chirpsmith",
            *shlex.split(given(case.words)),
            *sets,
        ]
    if case.call and (repeats > 1 or not ways):
        options = case.options | ({"settings": case.settings} if case.settings else {})
        ways["call"] = ["-c", LIBRARY_CALL, json.dumps(given([case.call, case.arguments, options]))]
    cells, runs = [], []
    for way in ("command", "call"):
        shutil.rmtree(inputs.folder / "cache", ignore_errors=True)
        made = [measured(ways[way], inputs.folder) for _ in range(repeats * (way in ways))]
        seconds = [run[0] - (float(run[2].split()[-1]) if way == "call" else 0) for run in made]
        cells += [f"{value:.3g}" for value in seconds] + [""] * (2 - len(seconds))
        runs += made
    return [case.name, *cells, f"{max(run[1] for run in runs):.2f}"]


def main(*chosen):
    # The sandbox's processes are then ours to wait for, and so to count.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)
    print("| Case | Command, cold | Warm | Call, cold | Warm | GB |")
    print("|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as folder, Loopback() as server:
        inputs = Inputs(Path(folder), server)
        for size, cases, repeats in (("small", SMALL, 2), ("large", LARGE, 1)):
            for case in cases:
                if not chosen or size in chosen or case.name.startswith(chosen):
                    print("|", " | ".join(row(case, inputs, repeats)), "|", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
