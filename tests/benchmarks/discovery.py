"""The default `chirpsmith discover` from empty caches: time, memory and result, for several seeds.

Run: uv run python -m tests.benchmarks.discovery [SEED...]
"""

import json
import os
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL

import psutil


def memory(process):
    """Proportional set size of a process and all below it, in bytes."""
    total = 0
    with suppress(psutil.Error):
        for member in [process, *process.children(recursive=True)]:
            with suppress(psutil.Error):
                total += member.memory_full_info().pss
    return total


def main(seeds):
    with tempfile.TemporaryDirectory() as scratch:
        caches = {"CHIRPSMITH_CACHE": f"{scratch}/data", "NUMBA_CACHE_DIR": f"{scratch}/numba"}
        for index, seed in enumerate(seeds):
            out, began, peak = Path(scratch, seed), time.monotonic(), 0
            command = [sys.executable, "-m", "chirpsmith", "discover", "--seed", seed, "--out", out]
            run = psutil.Popen(command, env=os.environ | caches, stdout=DEVNULL, stderr=DEVNULL)
            while run.poll() is None:
                peak = max(peak, memory(run))
                time.sleep(1)
            facts = json.loads((out / "summary.json").read_text())
            rows = {"best": facts["best"], **facts["baselines"]}
            tests = [f"{n} {r['test']:.1f} +/- {r['test_error']:.1f}" for n, r in rows.items()]
            print(
                f"seed {seed}, {'warm' if index else 'cold'}: {time.monotonic() - began:.0f} s, "
                f"{peak / 1e9:.2f} GB; {', '.join(tests)}; {facts['test_lead']}",
                flush=True,
            )


if __name__ == "__main__":
    main(sys.argv[1:] or ["0"])
