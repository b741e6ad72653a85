"""The training loop of every network."""

import math
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import torch
from loky.backend import get_context
from numpy.typing import NDArray

from chirpsmith import hooks
from chirpsmith.parallel import exit_with_parent
from chirpsmith_plugins.pipelines.neural.checkpoints import Checkpoint
from chirpsmith_plugins.pipelines.neural.lessons import Course, Lesson
from chirpsmith_plugins.pipelines.neural.mining import found_shares, mine, set_floor
from chirpsmith_plugins.pipelines.neural.network import Network

_FIRST_LEAST_SNR = 20.0
_CURRICULUM_SHARE = 0.2
_VALIDATIONS = 5
_BATCH = 128
_CHECKPOINT_SECONDS = 10.0


@attrs.frozen
class Schedule:
    epochs: int
    stretches: int
    """Lessons in an epoch, and in the validation set."""
    least_snr: float
    learning_rate: float

    def least_snr_at(self, epoch: int) -> float:
        """Signals start loud, and reach their final loudness early on."""
        remaining = max(1 - (epoch + 1) / (_CURRICULUM_SHARE * self.epochs), 0)
        return self.least_snr * max(_FIRST_LEAST_SNR / self.least_snr, 1) ** remaining

    def learning_rate_at(self, epoch: int) -> float:
        return self.learning_rate * math.cos(math.pi / 2 * epoch / self.epochs) ** 2


def fit(
    network: Network,
    course: Course,
    schedule: Schedule,
    checkpoint: tuple[Path | None, Mapping[str, Any]],
    drawers: int,
) -> dict[str, Any]:
    """Train in place, from the checkpoint if there is one, as `drawers` processes make lessons."""
    optimiser = torch.optim.AdamW(network.parameters(), schedule.learning_rate)
    saved = Checkpoint(*checkpoint, network, optimiser)
    progress = saved.restore() or {"epochs": 0, "signals": 0, "seconds": 0.0}
    if done := progress["epochs"]:
        hooks.notice(f"Resuming after epoch {done} of {schedule.epochs}.")
    began, last_saved = time.monotonic() - progress["seconds"], -math.inf
    size, every = schedule.stretches, math.ceil(schedule.epochs / _VALIDATIONS)
    reviews = range(every, schedule.epochs, every)
    orders = [(number, schedule.least_snr, True) for number in range(size)]
    orders += [
        (number, schedule.least_snr_at(number // size), False)
        for number in range(done * size, schedule.epochs * size)
    ]
    lessons = _drawn(course, orders, drawers)
    held_out = list(islice(lessons, size))

    def validated() -> dict[str, float]:
        set_floor(network, held_out)
        return found_shares(network, held_out)

    for epoch in range(done, schedule.epochs):
        hooks.progress("Training", epoch, schedule.epochs)
        rng = np.random.default_rng([course.seed, epoch])
        mined = [mine(network, lesson, rng) for lesson in islice(lessons, size)]
        examples, snrs = map(torch.cat, zip(*mined, strict=True))
        optimiser.param_groups[0]["lr"] = schedule.learning_rate_at(epoch)
        orderings = [rng.permutation(len(snrs)) for _ in range(network.training_passes)]
        loss = _learn(network, optimiser, examples, snrs, orderings)
        signals = progress["signals"] + int(snrs.count_nonzero())
        progress = {"epochs": epoch + 1, "signals": signals, "loss": loss}
        progress["seconds"] = time.monotonic() - began
        if time.monotonic() > last_saved + _CHECKPOINT_SECONDS:
            saved.save(progress)
            last_saved = time.monotonic()
        if epoch + 1 in reviews:
            shares = [f"{s:.1%} {rate}" for rate, s in validated().items()]
            hooks.notice(f"Epoch {epoch + 1}: loss {loss:.3f}; finds {', '.join(shares)}.")
    hooks.progress("Training", schedule.epochs, schedule.epochs)
    return progress | {"found": validated()}


def _learn(
    network: Network,
    optimiser: torch.optim.Optimizer,
    examples: torch.Tensor,
    snrs: torch.Tensor,
    orderings: Sequence[NDArray[np.int64]],
) -> float:
    """Logistic loss. A loud signal must also clear a margin, which keeps events in order."""
    signs, margins = torch.where(snrs > 0, 1.0, -1.0), 6 * (snrs / 10).clamp(min=1).log()
    losses = []
    network.train()
    for ordering in orderings:
        for rows in network.tensor(ordering).tensor_split(max(len(ordering) // _BATCH, 1)):
            logits = network(examples[rows])
            loss = torch.nn.functional.softplus(margins[rows] - signs[rows] * logits).mean()
            optimiser.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0)
            optimiser.step()
            losses.append(loss.detach())
    network.eval()
    return float(torch.stack(losses).mean())


def _drawn(
    course: Course, orders: Sequence[tuple[int, float, bool]], drawers: int
) -> Iterator[Lesson]:
    """Lessons in order, made a little ahead of their use."""
    parent = os.getpid()
    loader = torch.utils.data.DataLoader(
        orders,
        batch_size=None,
        collate_fn=lambda order: course.lesson(*order),
        num_workers=drawers,
        worker_init_fn=lambda _: exit_with_parent(parent),
        # Unlike multiprocessing's own, this needs no __main__ guard in the user's script.
        multiprocessing_context=get_context("loky") if drawers else None,
    )
    return iter(loader)
