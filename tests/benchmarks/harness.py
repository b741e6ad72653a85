"""What the sandbox adds to one call of a candidate, on a chunk of the default size.

Run: uv run python -m tests.benchmarks.harness
"""

import time

import numpy as np

import chirpsmith
from chirpsmith.discovery.sandbox import Sandbox
from chirpsmith.gw import programs

CALLS = 200
TIMES = 1e9 + np.arange(516 * 1024) / 1024


def timed(call):
    call()
    began = time.perf_counter()
    for _ in range(CALLS):
        call()
    return (time.perf_counter() - began) / CALLS


def main():
    task, rng = chirpsmith.load("problem", "pipeline").task(), np.random.default_rng(0)
    inputs = programs.call_inputs(rng.standard_normal((2, 516 * 1024), np.float32), 1024, rng)
    sources = {"empty program": "def pipeline(*_): return [], [], []", "seed": task.seed}
    with Sandbox(task.driver, task.preload) as sandbox:
        print("Confinement:", *sandbox.layers)
        for name, source in sources.items():
            exec(source, namespace := {})
            direct = timed(lambda n=namespace: n["pipeline"](*inputs["strain"], TIMES))
            confined = timed(lambda s=source: sandbox.call(s, task.functions, inputs))
            print(
                f"{name}: {confined:.3f} s a call, of which the harness {confined - direct:.3f} s"
            )


if __name__ == "__main__":
    main()
