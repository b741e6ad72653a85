"""The matched filter with its first pass on a GPU, beside the same search on one core.

Run: uv run python -m tests.benchmarks.matched_filter_gpu [cuda|torch-cpu] [HOURS]
"""

import sys
import time

import numpy as np

import chirpsmith
from chirpsmith.gw.searching import run_pipeline
from chirpsmith.gw.simulation.recipes import choose_waveform, recipes
from chirpsmith.gw.simulation.settings import SimulationSettings
from chirpsmith.gw.strain import Segment, Series, Strain
from chirpsmith_plugins.pipelines.matched_filter import stages


def timed_search(strain, device, stage):
    """The result, the seconds in all, and those in the filter stage."""
    spent, peaks = [], stage.peaks

    def timed(*arguments):
        began = time.perf_counter()
        found = peaks(*arguments)
        spent.append(time.perf_counter() - began)
        return found

    pipeline = chirpsmith.load("pipeline", "matched-filter", population="mlgwsc1", device=device)
    segment = strain.segments[0]
    pipeline.analyse(segment.crop(segment.start, min(segment.start + 500, segment.end)))
    stage.peaks, began = timed, time.perf_counter()
    result = run_pipeline("", pipeline, strain, 1)
    return result, time.perf_counter() - began, sum(spent)


def main(other="cuda", hours=2):
    (recipe,) = recipes(SimulationSettings(hours=float(hours), seed=11), choose_waveform({}, 3))
    series = (Series(name, recipe.start, 2048, noise[:]) for name, noise in recipe.noise.items())
    strain, events = Strain([Segment(recipe.start, recipe.end, tuple(series))]), []
    for device, stage in (("cpu", stages.CpuStage), (other, stages.TorchStage)):
        result, seconds, filtering = timed_search(strain, device, stage)
        rate = result.facts["templates"] * 2 * result.analysed_seconds / filtering
        print(f"{device}: {seconds:.1f} s, {filtering:.2f} s of it filtering, at {rate:.3g}")
        events.append(result.triggers)
    print(f"{len(events[0])} and {len(events[1])} events", end="")
    if len(events[0]) == len(events[1]):
        print(f"; stat differs by up to {np.abs(events[0].stat - events[1].stat).max():.1g}")


if __name__ == "__main__":
    main(*sys.argv[1:])
