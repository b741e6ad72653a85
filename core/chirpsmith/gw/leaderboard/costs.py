"""A pipeline's speed and memory, measured in a process that has run nothing else."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from itertools import cycle
from typing import Any

import attrs
import psutil

from chirpsmith.gw import spans
from chirpsmith.gw.results import lay_out
from chirpsmith.gw.strain import Chunk, Strain
from chirpsmith.parallel import helper_pool
from chirpsmith.protocols import DetectorPipeline

LEAST_CPU_SECONDS = 2.0
_CHUNKS = 8
_SAMPLING_SECONDS = 0.05


@attrs.frozen
class Cost:
    """Of one worker and any process that it starts, such as a sandbox."""

    times_real_time: float
    """Seconds of two-detector data for each second of CPU, with reading and without start-up."""
    memory_bytes: int
    """The largest resident size that was seen."""


def measure_cost(pipeline: DetectorPipeline, strain: Strain) -> Cost:
    chunks, _ = lay_out(strain, pipeline.chunking)
    with helper_pool(1) as pool:
        return pool.submit(_measure, pipeline, chunks[:_CHUNKS]).result()


def _measure(pipeline: DetectorPipeline, chunks: Sequence[Chunk]) -> Cost:
    sizes, finished = [0], threading.Event()

    def watch() -> None:
        while not finished.wait(_SAMPLING_SECONDS):
            sizes.append(sum(info.rss for info in _family("memory_info")))

    def cpu_seconds() -> float:
        return sum(sum(times[:4]) for times in _family("cpu_times"))

    pipeline.analyse(chunks[0].segment)
    threading.Thread(target=watch, daemon=True).start()
    began, analysed, spent, turns = cpu_seconds(), 0, 0.0, cycle(chunks)
    while spent < LEAST_CPU_SECONDS:
        chunk = next(turns)
        pipeline.analyse(chunk.segment)
        analysed, spent = analysed + spans.seconds([chunk.owned]), cpu_seconds() - began
    finished.set()
    return Cost(analysed / spent, max(sizes))


def _family(reading: str) -> list[Any]:
    """One of psutil's readings, for this process and each of its descendants."""
    own, readings = psutil.Process(), []
    for process in (own, *own.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            readings.append(getattr(process, reading)())
    return readings
