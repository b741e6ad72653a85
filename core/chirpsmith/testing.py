"""One contract check for each protocol, for our plugins and anyone's.

Each takes a built component, and raises `AssertionError` naming the promise that it breaks.
"""

import math
import pickle
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import attrs
import numpy as np
from loky.backend.reduction import dumps

from chirpsmith import protocols, registry
from chirpsmith.discovery.conversation import Message, Prompt, Reply
from chirpsmith.discovery.evaluation import Evaluator
from chirpsmith.discovery.programs import fingerprint
from chirpsmith.discovery.records import (
    Intent,
    Request,
    Result,
    Score,
    Status,
    Turn,
    Workbench,
)
from chirpsmith.discovery.runners import LocalRunner
from chirpsmith.discovery.sandbox import Sandbox
from chirpsmith.discovery.settings import DataSettings, EngineSettings
from chirpsmith.discovery.tasks import SPLITS, Task
from chirpsmith.errors import ChirpsmithError
from chirpsmith.gw.detectors import sidereal_angle
from chirpsmith.gw.simulation.noise import GaussianNoise, psd_choices
from chirpsmith.gw.simulation.recipes import FIRST_GPS, choose_waveform
from chirpsmith.gw.simulation.settings import RATE
from chirpsmith.gw.simulation.signals import project
from chirpsmith.gw.simulation.transients import add_transients
from chirpsmith.gw.strain import Segment, Series


def _require(condition: object, promise: str) -> None:
    if not condition:
        raise AssertionError(f"Broken promise: {promise}.")


def simulated_segment(
    seconds: int = 64, mergers: Iterable[float] = (), snr: float = 30.0, seed: int = 0
) -> Segment:
    """O3-like Gaussian noise in H1 and L1, with a 35 + 30 solar-mass signal at each merger.

    `mergers` count seconds from the segment's start, and `snr` is the network's.
    """
    psds = {name: psd_choices(name, 3, None)[0] for name in ("H1", "L1")}
    times = FIRST_GPS + np.array(list(mergers), float)
    fixed = {"mass1": 35, "mass2": 30, "distance": 1, "dec": 0.7, "polarization": 0.3}
    zeros = ("inclination", "coa_phase", *(f"spin{b}{axis}" for b in "12" for axis in "xyz"))
    sources = {
        k: np.full(len(times), v, float) for k, v in (dict.fromkeys(zeros, 0) | fixed).items()
    }
    sources |= {"tc": times, "ra": sidereal_angle(times) - 1.8}  # high over both detectors
    signals, loudness = project(sources, choose_waveform({}, 1), psds, FIRST_GPS)
    series = []
    for place, (name, psd) in enumerate(psds.items()):
        for signal, natural in zip(signals[name], loudness, strict=True):
            signal.samples[:] *= snr / natural
        noise = GaussianNoise(psd, seconds * RATE, (seed, place))[:]
        series.append(Series(name, FIRST_GPS, RATE, add_transients(noise, 0, signals[name])))
    return Segment(FIRST_GPS, FIRST_GPS + seconds, tuple(series))


def check_pipeline(pipeline: protocols.DetectorPipeline) -> None:
    """It ranks a loud signal first, at the right time, and does so again in another process."""
    seconds = max(64, pipeline.chunking.shortest + 2 * pipeline.chunking.margin)
    merger = seconds / 2 + 0.37
    segment = simulated_segment(seconds, [merger])
    triggers = pipeline.analyse(segment).triggers
    _require(len(triggers), "a signal of SNR 30 gives a trigger")
    loudest = triggers.loudest(1)
    miss = abs(loudest.time[0] - segment.start - merger)
    _require(
        miss <= min(loudest.var[0], 0.3), "the loudest trigger is within its var of the merger"
    )
    again = pickle.loads(dumps(pipeline)).analyse(segment).triggers
    _require(np.array_equal(again.stat, triggers.stat), "a pickled copy gives the same triggers")


def check_waveform(generator: protocols.WaveformGenerator) -> None:
    """Shapes, LAL's conventions, agreement of the two domains, and refusal outside its own."""
    mass = float(np.clip(35.0, *generator.domain.mass))
    sources = {"mass1": [mass] * 2, "mass2": [mass] * 2, "distance": [400.0, 800.0]}
    frequencies, times = np.arange(4097) / 4, np.arange(-7168, 1024) / 2048
    plus, cross = generator.frequency_domain(sources, frequencies)
    _require(plus.shape == cross.shape == (2, 4097), "spectra are shaped (sources, frequencies)")
    _require(np.allclose(plus[0], 2 * plus[1], atol=0), "amplitude falls as 1 / distance")
    _require(np.allclose(cross, -1j * plus, 1e-3, 0), "seen face on, cross is -i times plus")
    wave, quadrature = generator.time_domain(sources, times)
    _require(wave.shape == quadrature.shape == (2, len(times)), "waves are shaped (sources, times)")
    peak = times[np.hypot(wave[0], quadrature[0]).argmax()]
    _require(abs(peak) < 0.02, "the merger is at time 0")
    band = (frequencies > 2 * generator.domain.f_lower) & (frequencies < 150)
    transform = np.abs(np.fft.rfft(wave[0] * np.minimum(times - times[0], 1))) / 2048
    ratio = np.median(transform[band] / np.abs(plus[0, band]))
    _require(abs(ratio - 1) < 0.05, "the two domains agree in amplitude")
    try:
        generator.frequency_domain({**sources, "mass1": [-1.0, mass]}, frequencies)
    except ChirpsmithError:
        return
    _require(False, "a source outside the domain raises a ChirpsmithError")


def check_llm(backend: protocols.LLMBackend, prompt: Prompt | None = None) -> None:
    """One real call gives a reply that costs no more than its bound."""
    prompt = prompt or Prompt((Message("system", "Be brief."), Message("user", "Say hello.")))
    bound, reply = backend.cost_bound(prompt), backend.complete(prompt)
    _require(isinstance(reply, Reply) and reply.text, "complete gives a Reply with text")
    _require(0 <= reply.cost_usd <= bound < math.inf, "a call costs no more than cost_bound")


def play(
    strategy: protocols.SearchStrategy,
    fitness: Callable[[int], float | None],
    requests: int,
    window: int = 1,
) -> list[Result]:
    """Run a strategy on made-up results: `fitness(number)`, or a failure where that is None."""

    def result(number: int, request: Request | None) -> Result:
        if request and request.intent is None:
            return Result(number, Status.NOTE, request=request)
        value = fitness(number)
        score = None if value is None else Score(value, 0.0)
        status = Status.SCORED if score else Status.FAILED
        return Result(number, status, f"# program {number}\n", score=score, request=request)

    history: list[Result] = []
    pending = [result(0, None)]
    while pending:
        history.append(pending.pop(0))
        strategy.tell(history[-1])
        while len(pending) < window and (number := len(history) + len(pending)) <= requests:
            request = strategy.ask(Turn(number, np.random.default_rng(number), number / requests))
            if request is None:
                break
            drawn = [parent.number for parent in request.parents] + [request.tree_parent or 0]
            _require(max(drawn) < len(history), "requests draw only on results already told")
            pending.append(result(number, request))
    return history


def check_strategy(strategy: protocols.SearchStrategy) -> None:
    """It repeats itself exactly, and goes on through failures, ties and negative scores."""
    histories: Mapping[str, Callable[[int], float | None]] = {
        "mixed results": lambda n: None if n % 5 == 3 else math.sin(n) + n / 50,
        "negative scores": lambda n: -10.0 - math.cos(n),
        "equal scores": lambda n: 1.0,
        "a failed seed": lambda n: float(n) if n else None,
        "every candidate failing": lambda n: None if n else 1.0,
    }
    for name, fitness in histories.items():
        for window in (1, 4):
            runs = [play(attrs.evolve(strategy), fitness, 60, window) for _ in range(2)]  # type: ignore[misc]
            _require(len(runs[0]) == 61, f"the search goes on with {name}")
            first, second = ([_outline(result.request) for result in run] for run in runs)
            _require(first == second, "the same history gives the same requests")


def _outline(request: Request | None) -> object:
    return request and (request.operator, request.tree_parent, [p.number for p in request.parents])


def check_proposer(proposer: protocols.Proposer, task: Task) -> None:
    """For each intent it writes a program for `task`, and the same one from the same seed.

    Model calls are answered with the task's seed program.
    """
    parent = Result(0, Status.SCORED, task.seed, score=Score(1.0, 0.1))

    def ask(role: str, step: str, messages: tuple[Message, ...]) -> Reply:
        _require(proposer.uses_model, "a proposer that calls a model says so in uses_model")
        return Reply(f"Idea: keep it.\n```python\n{task.seed}```")

    for intent in Intent:
        request = Request("check", intent, 0, (parent, parent))
        first, second = (
            proposer.propose(request, Workbench(task, np.random.default_rng(0), ask)) for _ in "12"
        )
        _require(first.source, f"it writes a program to {intent}")
        _require(first.source == second.source, "its only randomness is the bench's")
        fingerprint(first.source or "", task.functions)


def check_metric(
    metric: protocols.FitnessMetric[Any, Any], good: Any, poor: Any, truth: Any
) -> None:
    """It ranks a `good` output above a `poor` one, repeatably, with a finite error."""
    high, low = metric.score(good, truth), metric.score(poor, truth)
    _require(math.isfinite(high.fitness + low.fitness), "fitness is finite")
    _require(0 <= high.error < math.inf, "the error is finite and not negative")
    _require(high.fitness > low.fitness, "higher fitness is better")
    _require(metric.score(good, truth) == high, "the same output earns the same score")


def check_problem(problem: protocols.Problem, data: DataSettings | None = None) -> None:
    """Its splits differ, its seed and baselines score in the sandbox, and its export parses."""
    task = problem.task()
    metric = registry.load("metric", task.metric)
    splits = problem.splits(data or DataSettings(), metric, 1)
    _require(set(splits) == set(SPLITS), "there are three splits")
    _require(len({split.identity for split in splits.values()}) == 3, "the splits differ")
    with Sandbox(task.driver, task.preload) as sandbox, ThreadPoolExecutor(2) as executor:
        runner = LocalRunner(task, splits, sandbox)
        evaluator = Evaluator(task, splits, metric, runner, executor, EngineSettings())
        for source in (task.seed, *task.baselines.values()):
            evaluator.score(source, "train")
    fingerprint(problem.export(task.seed, {"problem": "check"}), task.functions)
