"""Symbolic searches of the `ranking` problem on thorough data: candidates a second, and gains.

Run: uv run python -m tests.benchmarks.ranking [FOLDER_FOR_THE_RUNS]
"""

import sys
import tempfile
import time
from pathlib import Path

import chirpsmith
from chirpsmith import hooks
from tests.support.toy import SEARCH_ALONE


class Clock:
    def __init__(self):
        self.times = []

    @hooks.hookimpl
    def chirpsmith_result(self):
        self.times.append(time.monotonic())


def main(folder):
    for seed in range(5):
        with hooks.listening(clock := Clock()):
            run = chirpsmith.discover(
                seed=seed,
                out=folder / str(seed),
                settings={"data.size": "thorough", **SEARCH_ALONE},
            )
        best, baselines = run.best.scores["test"], run.baselines
        if seed == 0:
            print(f"{best.details['effective_found']:.0f} effective finds in the test split")
            for name, card in baselines.items():
                print(
                    f"{name}: {card.scores['test'].fitness:.1f} +/- {card.scores['test'].error:.1f}"
                )
        newsnr = baselines["newsnr"].scores["test"]
        ratio = (best.fitness / newsnr.fitness) ** 3
        error = 3 * ratio * best.lead_over(newsnr)[1] / best.fitness
        speed = (len(clock.times) - 1) / (clock.times[-1] - clock.times[0])
        print(
            f"seed {seed}: {best.fitness:.1f} +/- {best.error:.1f}, {ratio:.2f} +/- {error:.2f} x "
            f"newsnr's volume; {speed:.1f} candidates a second",
            flush=True,
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch))
