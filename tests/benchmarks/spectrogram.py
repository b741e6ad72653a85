"""The `spectrogram` pipeline beside the same algorithm in plain SciPy, on one core.

Run: uv run python -m tests.benchmarks.spectrogram
"""

import time
import tracemalloc

import numpy as np

import chirpsmith
from chirpsmith.testing import simulated_segment
from tests.support import plain_scipy

SECONDS, REPEATS, LOUD = 7200, 5, 2.0


def main():
    segment = simulated_segment(SECONDS, np.arange(40, SECONDS - 40, 27.3), snr=20)
    pipeline = chirpsmith.load("pipeline", "spectrogram")
    chunks = [chunk.segment for chunk in segment.chunks(pipeline.chunking)]

    def ours(chunk):
        triggers = pipeline.analyse(chunk).triggers
        return triggers.time - chunk.start, triggers.stat

    def scipys(hop):
        return lambda c: plain_scipy.spectrogram_triggers([c.read(0), c.read(1)], 2048, hop)

    rivals = {"spectrogram": ours, "SciPy, the same": scipys(16), "SciPy, half overlap": scipys(64)}
    seconds, found = {name: [] for name in rivals}, {}
    for _ in range(REPEATS):
        for name, run in rivals.items():
            began = time.process_time()
            found[name] = np.concatenate([run(chunk) for chunk in chunks], axis=1)
            seconds[name].append(time.process_time() - began)
    base = np.median(seconds["spectrogram"])
    for name, taken in seconds.items():
        typical = np.median(taken)
        print(f"{name:20} {SECONDS / typical:8,.0f} x real time, {typical / base:5.1f} x our time")
    mine, theirs = (table[:, table[1] > LOUD] for table in list(found.values())[:2])
    print(f"{mine.shape[1]} loud triggers; the same times: {np.array_equal(mine[0], theirs[0])}")
    print(f"largest difference in statistic: {np.abs(mine[1] / theirs[1] - 1).max():.1e}")
    for name in ("spectrogram", "coherent"):
        for length in (SECONDS // 4, SECONDS):
            series = segment.crop(segment.start, segment.start + length).series
            chirpsmith.search(series, pipeline=name, workers=1)
            tracemalloc.start()
            began = time.process_time()
            chirpsmith.search(series, pipeline=name, workers=1)
            speed, peak = length / (time.process_time() - began), tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            print(f"search, {name}, {length} s: {speed:,.0f} x real time, {peak / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
