"""`ablate`: every arm of a study, at every seed, on shared data and under one cap."""

import json
from contextlib import closing
from multiprocessing.pool import ThreadPool
from pathlib import Path
from threading import Lock
from typing import Any

import attrs

from chirpsmith import config, hooks
from chirpsmith.discovery.folders import locked, refuse_changes, refuse_strangers
from chirpsmith.discovery.lab import Lab
from chirpsmith.discovery.purse import Purse
from chirpsmith.discovery.records import Result, Standing
from chirpsmith.discovery.run import opened_run
from chirpsmith.discovery.store import Store
from chirpsmith.discovery.stored import read_candidates
from chirpsmith.errors import SettingsError
from chirpsmith.files import PathLike, write_text
from chirpsmith_plugins.studies.design import Arm, Design
from chirpsmith_plugins.studies.reporting import REPORT, write_run_report, write_study_report
from chirpsmith_plugins.studies.study import (
    MANIFEST,
    STUDY_VERSION,
    Study,
    read_manifest,
    run_folder,
)
from chirpsmith_plugins.studies.tables import COLUMNS

_RUNS_AT_ONCE_ON_A_CLUSTER = 32


def ablate(
    study: PathLike | config.Settings,
    *,
    out: PathLike | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    unconfined: bool = False,
    dry_run: bool = False,
    settings: config.Settings | None = None,
) -> Study:
    """Run a study (a TOML file, or its content), and write its tables and `report.html` to `out`.

    The same call resumes. `settings` override the file's. A `dry_run` only checks and announces.
    """
    design = Design.read(study, config.merge(settings, {"sandbox.unconfined": unconfined or None}))
    named = isinstance(study, str | Path)
    folder = Path(out or Path("studies") / (Path(str(study)).stem if named else "study"))
    refuse_strangers(folder, MANIFEST, ["run.db", REPORT, *(f"{name}.csv" for name in COLUMNS)])
    if (folder / MANIFEST).exists():
        read_manifest(folder)
    if dry_run:
        _checked_purse(design, folder)
        return Study.of(folder, _manifest(design))
    with locked(folder), Lab(workers, scheduler) as lab:
        purse = _checked_purse(design, folder)
        for plan in design.plans:
            lab.warm_up(plan)
        write_text(folder / MANIFEST, json.dumps(_manifest(design), indent=2) + "\n")
        total = design.seeds * sum(plan.budget.evaluations for plan in design.plans)
        at_once = _RUNS_AT_ONCE_ON_A_CLUSTER if scheduler else lab.workers
        _Conductor(design, folder, lab, purse, total).run_all(at_once)
        return write_study_report(folder)


def _manifest(design: Design) -> dict[str, Any]:
    arms = [
        {"label": arm.label, "folder": arm.folder, "evaluations": plan.budget.evaluations}
        for arm, plan in zip(design.arms, design.plans, strict=True)
    ]
    return {"format_version": STUDY_VERSION, "seeds": design.seeds, "arms": arms}


def _checked_purse(design: Design, folder: Path) -> Purse:
    """What the study may still spend, which is announced. Its stored runs must fit the design."""
    purse = Purse(design.plans[0].budget.usd, _spent(folder))
    hooks.notice(_announcement(design, purse))
    _check_stored(design, folder)
    return purse


def _announcement(design: Design, purse: Purse) -> str:
    plans = design.plans
    budgets = " or ".join(map(str, sorted({plan.budget.evaluations for plan in plans})))
    money = "No arm uses a model, so it costs nothing."
    if any(plan.backends for plan in plans):
        money = f"All runs together may cost ${purse.cap_usd:g} (budget.usd)"
        money += f", of which ${purse.spent_usd:.2f} is spent." if purse.spent_usd else "."
    arms = "; ".join(arm.label for arm in design.arms)
    return f"{len(plans)} arms ({arms}), {design.seeds} seeds, {budgets} evaluations a run. {money}"


def _spent(folder: Path) -> float:
    """By every run in the folder, those of arms that have since been dropped included."""
    total = 0.0
    for path in folder.glob("runs/*/*/run.db"):
        with closing(Store(path, create=True)) as store:
            total += store.cost_usd()
    return total


def _check_stored(design: Design, folder: Path) -> None:
    for arm, plan in zip(design.arms, design.plans, strict=True):
        settings = plan.settings(free=False)
        for seed in range(design.seeds):
            place = run_folder(folder, arm.folder, seed)
            if not (place / "run.db").exists():
                continue
            with closing(Store(place / "run.db")) as store:
                refuse_changes(
                    place, store.fact("settings") or {}, settings | {"engine.seed": seed}
                )
                spent = max((c.evaluations for c in read_candidates(store)), default=0)
            if spent > plan.budget.evaluations:
                raise SettingsError(
                    f"{place} has had {spent} evaluations, so the budget cannot be lowered to "
                    f"{plan.budget.evaluations}. Choose another --out."
                )


@attrs.define
class _Conductor:
    design: Design
    folder: Path
    lab: Lab
    purse: Purse
    total: int
    _evaluations: dict[Path, int] = attrs.field(factory=dict)
    _reporting: Lock = attrs.field(factory=Lock)

    def run_all(self, at_once: int) -> None:
        """Seed by seed, so that a study cut short by its cap has whole rounds to compare."""
        jobs = [(arm, seed) for seed in range(self.design.seeds) for arm in self.design.arms]
        # Its threads are daemons, so that Ctrl-C does not wait for a slow model.
        with ThreadPool(at_once) as pool:
            try:
                errors = [error for error in pool.starmap(self._try, jobs, 1) if error]
            finally:
                self.purse.closed = self.purse.closed or "the study has ended"
        if errors:
            raise errors[0]

    def _try(self, arm: Arm, seed: int) -> Exception | None:
        """An error stops every run, but each first stores the replies that it has paid for."""
        try:
            if not self.purse.closed:
                self._run(arm, seed)
        except Exception as error:
            self.purse.closed = f"another run failed: {error}"
            return error
        return None

    def _run(self, arm: Arm, seed: int) -> None:
        folder, name = run_folder(self.folder, arm.folder, seed), f"{arm.label}, seed {seed}"

        def announce(result: Result, standing: Standing) -> None:
            self._evaluations[folder] = standing.evaluations
            hooks.progress("Evaluating", sum(self._evaluations.copy().values()), self.total)

        with opened_run(self.design.plan(arm, seed), folder, self.lab) as run:
            if not run.search(self.purse, announce):
                hooks.notice(f"{name} is unfinished, because {run.stopped}.")
                return
            summary = run.conclude()
        with self._reporting:  # Matplotlib's style is global
            write_run_report(folder, self.design.sections(arm, seed)["report"])
        trained = summary.winner.fitness
        hooks.notice(f"{name}: training fitness {trained:.5g}, cost ${summary.cost_usd:.2f}")
