"""Where a program meets an instance: in a sandbox here, or in one on a Dask worker."""

import weakref
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Protocol

import attrs

from chirpsmith.cluster import Cluster
from chirpsmith.discovery.sandbox import Sandbox, SandboxSettings
from chirpsmith.discovery.tasks import Arrays, Task
from chirpsmith.protocols import Split


class Runner(Protocol):
    @property
    def layers(self) -> tuple[str, ...]:
        """The kinds of confinement that have been in force for every call."""

    def call(self, source: str, split: str, index: int) -> Arrays:
        """The program's output on one instance, or `ProgramError`."""


@attrs.frozen(eq=False)
class LocalRunner:
    task: Task
    splits: Mapping[str, Split]
    sandbox: Sandbox

    @property
    def layers(self) -> tuple[str, ...]:
        return self.sandbox.layers

    def call(self, source: str, split: str, index: int) -> Arrays:
        return self.sandbox.call(source, self.task.functions, self.splits[split].inputs(index))


class ClusterRunner:
    """Each worker gets the splits once, and keeps a sandbox of its own."""

    def __init__(
        self,
        cluster: Cluster,
        task: Task,
        splits: Mapping[str, Split],
        limits: SandboxSettings,
        must_confine: bool,
    ) -> None:
        self._remote = cluster.lend(partial(_on_worker, task, splits, limits, must_confine))
        self._seen: set[tuple[str, ...]] = {self._remote()[0]}

    @property
    def layers(self) -> tuple[str, ...]:
        first, *others = self._seen
        return tuple(layer for layer in first if all(layer in other for other in others))

    def call(self, source: str, split: str, index: int) -> Arrays:
        layers, outputs = self._remote(source, split, index)
        self._seen.add(layers)
        return outputs


def _on_worker(
    task: Task, splits: Mapping[str, Split], limits: SandboxSettings, must_confine: bool
) -> Callable[..., Any]:
    runner = LocalRunner(task, splits, Sandbox(task.driver, task.preload, limits))
    weakref.finalize(runner, runner.sandbox.close)
    if must_confine:
        runner.sandbox.require_confinement()
    return lambda *call: (runner.layers, dict(runner.call(*call)) if call else None)
