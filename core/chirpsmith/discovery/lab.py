"""What runs can share: cores or a cluster, prepared data, warm sandboxes and known scores."""

import json
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from contextvars import copy_context
from threading import RLock
from typing import Any, Self, TypeVar

import attrs

from chirpsmith import caching, cluster, config
from chirpsmith.discovery.evaluation import Evaluator
from chirpsmith.discovery.plan import Plan
from chirpsmith.discovery.runners import ClusterRunner, LocalRunner, Runner
from chirpsmith.discovery.sandbox import Sandbox
from chirpsmith.parallel import worker_count
from chirpsmith.protocols import Keyed, Shiftable, Split

T = TypeVar("T")

UNFAMILIAR = "unfamiliar"
_CALLS_IN_FLIGHT_ON_A_CLUSTER = 512


class Lab:
    """A context manager. Threads may share it, and each thing is made once, on first use."""

    def __init__(self, workers: int | None = None, scheduler: str | None = None) -> None:
        self.workers = worker_count(workers)
        self._scheduler = scheduler
        self._made: dict[str, Any] = {}
        self._making = RLock()

    def __enter__(self) -> Self:
        self._stack = ExitStack()
        self._cluster = self._stack.enter_context(cluster.connected(self._scheduler))
        self._stack.enter_context(caching.leased())
        self._context = copy_context()
        threads = _CALLS_IN_FLIGHT_ON_A_CLUSTER if self._cluster else self.workers
        self._executor = ThreadPoolExecutor(threads)
        self._stack.callback(self._executor.shutdown, wait=False, cancel_futures=True)
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def warm_up(self, plan: Plan) -> None:
        """Start the sandbox, and refuse now a wrong key, or code that it cannot confine."""
        for backend in plan.backends.values():
            if isinstance(backend, Keyed):
                self._once([type(backend).__name__, config.unstructure(backend)], backend.check_key)
        if not self._cluster:
            sandbox = self._sandbox(plan)
            if plan.proposer.uses_model:
                sandbox.require_confinement()

    def evaluator(self, plan: Plan) -> Evaluator:
        """For the `train`, `validation` and `test` splits."""
        return self._evaluator(plan, "splits", plan.problem.splits)

    def unfamiliar(self, plan: Plan) -> Evaluator | None:
        """For the one split `UNFAMILIAR`, if the problem has such data."""
        problem = plan.problem
        if not (isinstance(problem, Shiftable) and problem.unfamiliar_data):
            return None
        return self._evaluator(plan, UNFAMILIAR, lambda *a: {UNFAMILIAR: problem.unfamiliar(*a)})

    def _evaluator(
        self, plan: Plan, name: str, prepare: Callable[..., Mapping[str, Split]]
    ) -> Evaluator:
        def make() -> Evaluator:
            splits = self._context.run(prepare, plan.data, plan.metric, self.workers)
            runner = self._runner(plan, splits)
            return Evaluator(plan.task, splits, plan.metric, runner, self._executor, plan.engine)

        parts = map(config.unstructure, (plan.problem, plan.metric, plan.data, plan.sandbox))
        key = [name, plan.names["problem"], plan.names["metric"], *parts]
        self.warm_up(plan)
        shared = self._once([*key, bool(self._cluster) and plan.proposer.uses_model], make)
        return attrs.evolve(shared, settings=plan.engine)

    def _runner(self, plan: Plan, splits: Mapping[str, Split]) -> Runner:
        if self._cluster:
            confine = plan.proposer.uses_model
            return ClusterRunner(self._cluster, plan.task, splits, plan.sandbox, confine)
        return LocalRunner(plan.task, splits, self._sandbox(plan))

    def _sandbox(self, plan: Plan) -> Sandbox:
        driver, preload = plan.task.driver, plan.task.preload
        return self._once(
            [driver, preload, config.unstructure(plan.sandbox)],
            lambda: self._stack.enter_context(Sandbox(driver, preload, plan.sandbox)),
        )

    def _once(self, key: object, make: Callable[[], T]) -> T:
        name = json.dumps(key, sort_keys=True)
        with self._making:
            if name not in self._made:
                self._made[name] = make()
            return self._made[name]
