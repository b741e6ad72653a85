"""`discover`: one run, from settings to a folder with the winner in it."""

import json
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from chirpsmith import config, hooks
from chirpsmith.discovery.budget import Budget
from chirpsmith.discovery.engine import Engine
from chirpsmith.discovery.evaluation import Evaluator
from chirpsmith.discovery.finals import Finals
from chirpsmith.discovery.models import Models
from chirpsmith.discovery.plan import Plan, backend_section
from chirpsmith.discovery.sandbox import Sandbox
from chirpsmith.discovery.store import Store
from chirpsmith.discovery.summary import Summary
from chirpsmith.errors import DataError, SettingsError
from chirpsmith.files import PathLike, read_text, write_text
from chirpsmith.parallel import worker_count

SMALL_BUDGET = 20


def discover(
    *,
    problem: str | None = None,
    strategy: str | None = None,
    llm: str | None = None,
    reflector: str | None = None,
    data: PathLike | None = None,
    budget: int | None = None,
    seed: int | None = None,
    out: PathLike | None = None,
    workers: int | None = None,
    unconfined: bool = False,
    settings: config.Settings | None = None,
) -> Summary:
    """Search for a program, and write `run.db`, `best.py` and `summary.json` to `out`.

    `llm` and `reflector` are `BACKEND[:MODEL]`; with neither, the `symbolic` proposer writes the
    programs. The same call with the same `out` resumes. Arguments override `settings`.
    """
    given = {
        "problem.name": problem,
        "strategy.name": strategy,
        "llm": backend_section(llm),
        "reflector": backend_section(reflector),
        "data.folder": data,
        "budget.evaluations": budget,
        "engine.seed": seed,
        "sandbox.unconfined": unconfined or None,
    }
    plan = Plan.from_sections(config.sections(settings, given))
    workers = worker_count(workers)
    label = "-".join(plan.names[kind] for kind in ("problem", "strategy", "proposer"))
    folder = Path(out or f"runs/{label}-{plan.engine.seed}")
    with ExitStack() as stack:
        executor = stack.enter_context(ThreadPoolExecutor(workers))
        sandbox = stack.enter_context(Sandbox(plan.task.driver, plan.task.preload, plan.sandbox))
        if plan.proposer.uses_model:
            sandbox.require_confinement()
        store = stack.enter_context(_opened(folder))
        _refuse_changes(folder, store.fact("settings") or {}, plan.binding_settings())
        splits = plan.problem.splits(plan.data, plan.metric, workers)
        identities = {f"the {name} data": split.identity for name, split in splits.items()}
        _refuse_changes(folder, store.fact("data") or {}, identities)
        store.set_fact("settings", plan.binding_settings())
        store.set_fact("data", identities)
        store.set_fact("version", version("chirpsmith"))
        evaluator = Evaluator(plan.task, splits, plan.metric, sandbox, executor, plan.engine)
        summary = _search(plan, evaluator, store, folder)
        _write(plan, summary, store)
    return summary


def _search(plan: Plan, evaluator: Evaluator, store: Store, folder: Path) -> Summary:
    cap = f", for at most ${plan.budget.usd:g}" if plan.backends else ""
    hooks.notice(
        f"Searching with {plan.names['strategy']} and the {plan.names['proposer']} proposer{cap}."
    )
    if plan.budget.evaluations < SMALL_BUDGET:
        hooks.notice(f"A budget of {plan.budget.evaluations} leaves hardly any room to search.")
    budget = Budget(plan.budget, store.cost_usd())
    models = Models(plan.backends, store, budget)
    engine = Engine(plan.strategy, plan.proposer, evaluator, models, budget, store, plan.engine)
    stopped = engine.run()
    finals = Finals(evaluator, store)
    winner = finals.winner(engine.history, plan.engine.finalists)
    baselines = {"seed": finals.of_result(engine.history[0])}
    for name, source in plan.task.baselines.items():
        baselines[name] = finals.of_baseline(name, source)
    provenance = {kind: plan.names[kind] for kind in ("problem", "strategy", "proposer", "metric")}
    return Summary(
        folder=folder,
        provenance={**provenance, "models": store.models(), "seed": plan.engine.seed},
        stopped=stopped,
        cost_usd=store.cost_usd(),
        confinement=evaluator.sandbox.layers,
        history=engine.history,
        winner=winner,
        best=finals.of_result(winner),
        baselines=baselines,
    )


def _write(plan: Plan, summary: Summary, store: Store) -> None:
    best = summary.folder / "best.py"
    text = plan.problem.export(summary.winner.source or "", summary.provenance)
    if best.exists() and read_text(best) not in (text, store.fact("best.py")):
        kept = best.rename(best.with_name(f"best-edited-{best.stat().st_mtime_ns}.py"))
        hooks.notice(f"best.py had been edited, and is kept as {kept}.")
    write_text(best, text)
    store.set_fact("best.py", text)
    report = json.dumps(summary.as_json(), indent=2, allow_nan=False)
    write_text(summary.folder / "summary.json", report + "\n")


@contextmanager
def _opened(folder: Path) -> Iterator[Store]:
    if not (folder / "run.db").exists() and (folder / "best.py").exists():
        raise DataError(f"{folder} holds a best.py but no run. Choose another --out.")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock").acquire(blocking=False)
    except Timeout:
        raise DataError(f"Another process is using {folder}.") from None
    with lock, closing(Store(folder / "run.db", create=True)) as store:
        yield store


def _refuse_changes(folder: Path, stored: Mapping[str, Any], current: Mapping[str, Any]) -> None:
    if changes := [
        f"{name} was {value!r} and is {current[name]!r}"
        for name, value in stored.items()
        if current.get(name, value) != value
    ]:
        raise SettingsError(
            f"{folder} holds a different run: {'; '.join(changes)}. Choose another --out."
        )
