"""A study's results as rows, for CSV files and `--json`."""

from typing import Any

from chirpsmith import spreadsheets
from chirpsmith.discovery.tasks import SPLITS
from chirpsmith_plugins.studies.study import Study

COLUMNS = {
    "arms": ("arm", "seeds", "test_mean", "test_low", "test_high", "cost_usd"),
    "differences": ("leader", "other", "seeds", "difference", "low", "high", "told_apart"),
    "runs": ("arm", "seed", "finished", "evaluations", "cost_usd", *SPLITS, "test_error"),
    "curves": ("arm", "seed", "evaluations", "cost_usd", "best_train"),
}


def rows(study: Study) -> dict[str, list[tuple[Any, ...]]]:
    """Each table, with the columns of `COLUMNS`."""
    found: dict[str, list[tuple[Any, ...]]] = {name: [] for name in COLUMNS}
    for arm in study.arms:
        interval = (getattr(arm.fitness, name, None) for name in ("mean", "low", "high"))
        found["arms"].append((arm.label, len(arm.tested), *interval, arm.cost_usd))
        for trial in arm.trials:
            best = trial.summary["best"] if trial.summary else {}
            facts = (arm.label, trial.seed, bool(best), trial.evaluations, trial.cost_usd)
            found["runs"].append((*facts, *map(best.get, (*SPLITS, "test_error"))))
            found["curves"] += [(arm.label, trial.seed, *step) for step in trial.climb]
    for contest in study.contests:
        for d in contest.differences:
            interval = (getattr(d.estimate, name) for name in ("mean", "low", "high"))
            row = (d.leader, d.other, d.seeds, *interval, d.estimate.excludes_zero)
            found["differences"].append(row)
    return found


def as_json(study: Study) -> dict[str, Any]:
    tables = rows(study)
    return {
        "out": str(study.folder),
        "cost_usd": study.cost_usd,
        "unfinished": study.unfinished,
        "verdicts": [contest.verdict for contest in study.contests],
        **{
            name: [dict(zip(COLUMNS[name], row, strict=True)) for row in tables[name]]
            for name in ("arms", "differences", "runs")
        },
    }


def write_csv(study: Study) -> None:
    for name, table in rows(study).items():
        spreadsheets.write_csv(study.folder / f"{name}.csv", [COLUMNS[name], *table])
