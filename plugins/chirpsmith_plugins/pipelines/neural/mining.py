"""From a lesson to examples: its signals, and the false alarms that the network likes best."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from chirpsmith.gw.matching import allowed_events, loudest_hits, nearest
from chirpsmith_plugins.pipelines.neural.lessons import Lesson
from chirpsmith_plugins.pipelines.neural.network import Network
from chirpsmith_plugins.pipelines.neural.sliding import Scan

VALIDATION_RATES = (100, 1000)
_HARD_SHARE, _RANDOM_SHARE, _MISTIMED_SHARE = 0.6, 0.4, 0.1  # of the number of signals
_SHORTLIST = 4
_VALIDATION_SLIDES, _FLOOR_SLIDES = 100, 3
_QUIET_SECONDS = 20


def mine(
    network: Network, lesson: Lesson, rng: np.random.Generator
) -> tuple[torch.Tensor, torch.Tensor]:
    """Examples, and the network SNR of the signal in each, or 0."""

    def some(rows: NDArray[np.intp], share: float) -> NDArray[np.intp]:
        return rng.permutation(rows)[: round(share * len(lesson.mergers))]

    noise = Scan.of(network, lesson.noise, network.training_slides)
    ranked = np.argsort(-noise.logits)
    # Slides repeat a glitch many times, so the very top of the list would be all alike.
    top = round(_SHORTLIST * _HARD_SHARE * len(lesson.mergers))
    false = np.concatenate([some(ranked[:top], _HARD_SHARE), some(ranked[top:], _RANDOM_SHARE)])
    negatives = noise.examples(false)
    del noise
    with torch.no_grad():
        encoded = network.encode(lesson.loud)
    steps = lesson.loud.seconds * network.step_rate
    windows = network.candidates(encoded, steps, np.zeros(1, np.int64))
    signal, miss = nearest(lesson.mergers, network.middles(windows)[0])
    holding = rng.permutation(np.flatnonzero(miss <= network.tolerance))
    holding = holding[np.unique(signal[holding], return_index=True)[1]]
    # A window just beside a merger must not outdo the one that holds it.
    beside = some(np.flatnonzero(np.abs(miss - 2 * network.tolerance - 0.4) < 0.3), _MISTIMED_SHARE)
    examples = network.examples(encoded, windows[np.concatenate([holding, beside])])
    snrs = np.pad(lesson.snrs[signal[holding]], (0, len(beside) + len(false)))
    return torch.cat([examples, negatives]), network.tensor(snrs.astype(np.float32))


def set_floor(network: Network, lessons: Sequence[Lesson]) -> None:
    """Let noise pass in one window every `_QUIET_SECONDS`, so that its clusters stay apart."""
    logits, seconds = [], 0.0
    for lesson in lessons:
        scan = Scan.of(network, lesson.noise, _FLOOR_SLIDES)
        logits.append(scan.logits)
        seconds += scan.background_seconds + lesson.noise.seconds
    loudest = np.sort(np.concatenate(logits))[-round(seconds / _QUIET_SECONDS) :]
    network.floor.fill_(loudest[0])


def found_shares(network: Network, lessons: Sequence[Lesson]) -> dict[str, float]:
    """The share of the signals that is found at each of `VALIDATION_RATES` a month."""
    alarms: list[float] = []
    hits, seconds = [], 0.0
    for lesson in lessons:
        noise = Scan.of(network, lesson.noise, _VALIDATION_SLIDES).analysis()
        alarms += noise.background.stat.tolist() if noise.background is not None else []
        seconds += noise.background_seconds
        events = Scan.of(network, lesson.loud, 0).analysis().triggers
        hits += loudest_hits(lesson.loud.start + lesson.mergers, events, events.var).tolist()
    ranked = np.append(np.sort(alarms)[::-1], -np.inf)
    allowed = {rate: int(allowed_events(rate, seconds)) for rate in VALIDATION_RATES}
    return {
        f"at {rate} a month": float(np.mean(hits > ranked[min(count, len(alarms))]))
        for rate, count in allowed.items()
    }
