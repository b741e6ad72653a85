"""`discover`: one run, from settings to a folder with the winner in it."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import attrs

from chirpsmith import config, hooks
from chirpsmith.discovery import audit
from chirpsmith.discovery.budget import Budget
from chirpsmith.discovery.engine import Engine
from chirpsmith.discovery.evaluation import Evaluator
from chirpsmith.discovery.finals import Finals
from chirpsmith.discovery.folders import locked, refuse_changes, refuse_strangers
from chirpsmith.discovery.lab import Lab
from chirpsmith.discovery.models import Models
from chirpsmith.discovery.plan import MODEL_SECTIONS, Plan, backend_section
from chirpsmith.discovery.pruning import prune
from chirpsmith.discovery.purse import Purse
from chirpsmith.discovery.records import Result, Standing
from chirpsmith.discovery.store import Store
from chirpsmith.discovery.summary import FINISHED, Summary
from chirpsmith.files import PathLike, read_text, write_text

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
    scheduler: str | None = None,
    unconfined: bool = False,
    settings: config.Settings | None = None,
) -> Summary:
    """Search for a program, and write `run.db`, `best.py`, `summary.json` and a report to `out`.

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
    sections = config.sections(settings, given)
    plan = Plan.from_sections(sections)
    label = "-".join(plan.names[kind] for kind in ("problem", "strategy", "proposer"))
    folder = Path(out or f"runs/{label}-{plan.engine.seed}")
    with Lab(workers, scheduler) as lab, opened_run(plan, folder, lab) as run:
        cap = f", for at most ${plan.budget.usd:g}" if plan.backends else ""
        names = plan.names
        hooks.notice(
            f"Searching with {names['strategy']} and the {names['proposer']} proposer{cap}."
        )
        if plan.budget.evaluations < SMALL_BUDGET:
            hooks.notice(f"A budget of {plan.budget.evaluations} leaves hardly any room to search.")
        run.search(Purse(plan.budget.usd, run.store.cost_usd()), _announce)
        summary = run.conclude()
    hooks.events().chirpsmith_run_finished(folder=folder, sections=sections)
    return summary


def _announce(result: Result, standing: Standing) -> None:
    hooks.events().chirpsmith_result(result=result, standing=standing)


@attrs.define
class Run:
    """An open run: `search`, then `conclude`."""

    plan: Plan
    folder: Path
    lab: Lab
    store: Store
    evaluator: Evaluator
    stopped: str = ""
    _history: list[Result] = attrs.field(init=False, factory=list)

    def search(self, purse: Purse, announce: Callable[[Result, Standing], None]) -> bool:
        """Go on from what is stored. False if dollars or time ran out before the evaluations."""
        plan, budget = self.plan, Budget(self.plan.budget, purse)
        models = Models(plan.backends, self.store, budget)
        engine = Engine(
            plan.strategy, plan.proposer, self.evaluator, models, budget, self.store, announce
        )
        self.stopped, self._history = engine.run(), engine.history
        return self.stopped in FINISHED

    def conclude(self) -> Summary:
        """Pick the winner and prune it, and only then use the test data."""
        plan, history = self.plan, self._history
        finals = Finals(self.evaluator, self.store)
        winner = finals.winner(history, plan.engine.finalists)
        pruning = prune(finals, winner, history[0].score)
        baselines = {"seed": finals.of_result(history[0])}
        for name, source in plan.task.baselines.items():
            baselines[name] = finals.of_source(source)
        whole = pruning.source == winner.source
        summary = Summary(
            folder=self.folder,
            provenance=plan.provenance(self.store.models()),
            stopped=self.stopped,
            cost_usd=self.store.cost_usd(),
            history=history,
            winner=winner,
            pruning=pruning,
            best=finals.of_result(winner) if whole else finals.of_source(pruning.source),
            baselines=baselines,
            audit=self._audit(finals, pruning.source) if plan.engine.audit else {},
            confinement=self.evaluator.runner.layers,
        )
        self._write(summary)
        return summary

    def _audit(self, finals: Finals, best: str) -> dict[str, Any]:
        plan = self.plan
        found: dict[str, Any] = {
            "sample": audit.tested_sample(finals, self._history, plan.engine.audit)
        }
        if evaluator := self.lab.unfamiliar(plan):
            programs = {"best": best, "seed": plan.task.seed, **plan.task.baselines}
            found["unfamiliar"] = audit.on_unfamiliar_data(Finals(evaluator, self.store), programs)
            found["unfamiliar_data"] = getattr(plan.problem, "unfamiliar_data", "")
        return found

    def _write(self, summary: Summary) -> None:
        best = self.folder / "best.py"
        text = self.plan.problem.export(summary.pruning.source, summary.provenance)
        if best.exists() and read_text(best) not in (text, self.store.fact("best.py")):
            kept = best.rename(best.with_name(f"best-edited-{best.stat().st_mtime_ns}.py"))
            hooks.notice(f"best.py had been edited, and is kept as {kept}.")
        write_text(best, text)
        self.store.set_fact("best.py", text)
        report = json.dumps(summary.as_json(), indent=2, allow_nan=False)
        write_text(self.folder / "summary.json", report + "\n")


@contextmanager
def opened_run(plan: Plan, folder: Path, lab: Lab) -> Iterator[Run]:
    """The run in `folder`, new or stored, with its data prepared."""
    lab.warm_up(plan)
    refuse_strangers(folder, "run.db", ("best.py", "summary.json", "report.html"))
    with locked(folder), closing(Store(folder / "run.db", create=True)) as store:
        refuse_changes(folder, _binding_settings(store), plan.settings(free=False))
        evaluator = lab.evaluator(plan)
        _refuse_other_data(folder, store, plan, evaluator.identities())
        store.set_fact("settings", plan.settings(free=False))
        store.set_fact("all settings", plan.settings(free=True, models=False))
        store.set_fact("data", evaluator.identities())
        store.set_fact("version", version("chirpsmith"))
        yield Run(plan, folder, lab, store, evaluator)


def _binding_settings(store: Store) -> dict[str, Any]:
    """A model that never answered, perhaps for a slip in its name, has left no mark on the run."""
    stored = store.fact("settings") or {}
    if store.query("SELECT 1 FROM calls LIMIT 1"):
        return stored
    return {name: v for name, v in stored.items() if name.partition(".")[0] not in MODEL_SECTIONS}


def _refuse_other_data(folder: Path, store: Store, plan: Plan, data: Mapping[str, str]) -> None:
    """Data may move, so its paths are free. If it is not the same, they are the likely cause."""
    stored = store.fact("data") or {}
    if stored and stored != data:
        earlier = (store.fact("all settings") or {}).items()
        paths = {name: value for name, value in earlier if name.startswith(("data.", "problem."))}
        refuse_changes(folder, paths | stored, {**plan.settings(free=True), **data})
