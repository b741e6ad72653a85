"""A study's report."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

import numpy as np
from matplotlib.axes import Axes

from chirpsmith.discovery.tasks import SPLITS
from chirpsmith_plugins.studies import figures
from chirpsmith_plugins.studies.blocks import (
    Block,
    Code,
    Figure,
    Headline,
    Link,
    Section,
    Table,
    measured,
)
from chirpsmith_plugins.studies.intervals import LEVEL, Estimate
from chirpsmith_plugins.studies.study import ArmResults, Contest, Study

_METHOD = (
    f"Intervals are at {LEVEL:.0%}: a bootstrap standard error over seeds and test data, times "
    "Student's t. Differences are paired by seed and by resampling, and their intervals are "
    "widened to hold for all pairs at once (Bonferroni). Arms that cannot be told apart may still "
    "differ by as much as their interval allows."
)


def sections(study: Study) -> Iterator[Section]:
    if study.unfinished:
        text = f"{study.unfinished} of the {study.seeds * len(study.arms)} runs are unfinished."
        yield Section("Unfinished", [Headline(text), "They are left out of the test results."])
    for index, contest in enumerate(study.contests, start=1):
        suffix = f", data set {index}" * (len(study.contests) > 1)
        if any(arm.tested for arm in contest.arms):
            blocks: list[Block] = [Headline(contest.verdict), _provenance(contest)]
            blocks += [_test_figure(contest), arm_table(contest)]
            blocks += [difference_table(contest), _METHOD] * bool(contest.differences)
            yield Section(f"Result{suffix}", blocks)
            yield Section(f"A winner{suffix}", _winner(contest))
        yield Section(f"Progress{suffix}", [_climb_figure(contest)])
        yield Section(f"Runs{suffix}", [*_carry_figure(contest), _run_table(study, contest)])


def arm_table(contest: Contest) -> Table:
    rows = [
        (arm.label, len(arm.tested), *_interval(arm.fitness), f"${arm.cost_usd:.2f}")
        for arm in contest.arms
    ]
    return Table(("Arm", "Seeds", _label(contest, "Test"), f"{LEVEL:.0%} interval", "Cost"), rows)


def difference_table(contest: Contest) -> Table:
    rows = [
        (
            f"{d.leader} - {d.other}",
            *_interval(d.estimate),
            "yes" if d.estimate.excludes_zero else "no",
        )
        for d in contest.differences
    ]
    return Table(("Pair", "Difference", "Joint interval", "Told apart?"), rows)


def _interval(estimate: Estimate | None) -> tuple[str, str]:
    if estimate is None or estimate.low is None or estimate.high is None:
        return f"{estimate.mean:.4g}" if estimate else "-", "needs two seeds"
    width = estimate.high - estimate.low
    digits = int(np.clip(1 - np.floor(np.log10(width / 4 or 1)), 0, 8))
    return f"{estimate.mean:.{digits}f}", f"{estimate.low:.{digits}f} to {estimate.high:.{digits}f}"


def _label(contest: Contest, split: str) -> str:
    unit = contest.example.get("unit")
    return f"{split} fitness" + (f", {unit}" if unit else "")


def _provenance(contest: Contest) -> str:
    trials = [trial for arm in contest.arms for trial in arm.trials if trial.summary]
    summaries = [trial.summary or {} for trial in trials]
    proposers = " and ".join(sorted({summary["proposer"] for summary in summaries}))
    models = ", ".join(sorted({model for summary in summaries for model in summary["models"]}))
    return (
        f"{len(trials)} runs on the {contest.example['problem']} problem, of up to "
        f"{max(trial.evaluations for trial in trials)} evaluations, with the {proposers} proposer "
        f"({models or 'no language model'})." + " The noise is simulated." * trials[0].simulated
    )


def _test_figure(contest: Contest) -> Figure:
    arms = [arm for arm in contest.arms if arm.fitness]
    figure, (axes,) = figures.panels(height=1.5 + 0.5 * len(arms))
    for place, arm in enumerate(arms):
        assert arm.fitness
        shade, mean = figures.colour(contest.arms.index(arm)), arm.fitness.mean
        seeds = [score.fitness for score in arm.tested.values()]
        axes.plot(seeds, [place + 0.2] * len(seeds), "o", color=shade, alpha=0.45, markersize=5)
        reach = mean - (mean if arm.fitness.low is None else arm.fitness.low)
        axes.errorbar(mean, place, xerr=reach, fmt="D", color=shade, capsize=4, linewidth=2)
    tests = {n: c["test"] for n, c in contest.example["baselines"].items() if c["test"] is not None}
    named = {max(tests, key=tests.__getitem__): "--", "seed": ":"} if "seed" in tests else {}
    for name, style in named.items():
        axes.axvline(tests[name], color=figures.MUTED, linestyle=style, label=f"Baseline {name}")
    if named:
        figure.legend(loc="outside upper center", ncols=2)
    axes.set_yticks(range(len(arms)), [arm.label[:48] for arm in arms])
    axes.set(ylim=(len(arms) - 0.4, -0.6), xlabel=_label(contest, "Test"))
    caption = (
        f"Each run's winner, and each arm's mean with its {LEVEL:.0%} interval. The intervals "
        "share the noise of the test data, so judge a pair by its difference, below."
    )
    return Figure.of(figure, caption)


def _winner(contest: Contest) -> list[Block]:
    finished = [(a, t, t.summary) for a in contest.arms for t in a.trials if t.test and t.summary]
    arm, trial, summary = max(finished, key=lambda entry: entry[2]["best"]["validation"])
    best = summary["best"]
    leads = [(n, measured(v["difference"], v["error"])) for n, v in summary["test_lead"].items()]
    return [
        f"The best on validation data, from {arm.label} at seed {trial.seed}. Its test fitness is "
        f"{measured(best['test'], best['test_error'])}.",
        Table(("Baseline", "Its lead on test data"), leads),
        Code(summary["pruning"]["source"]),
    ]


def _climb_figure(contest: Contest) -> Figure:
    paid = any(arm.cost_usd for arm in contest.arms)
    figure, panels = figures.panels(1 + paid, height=4.4, sharey=True)
    for column, axes in enumerate(panels):
        for index, arm in enumerate(contest.arms):
            _climb(axes, arm, column, color=figures.colour(index))
        axes.set_xlabel(("Evaluations", "Cost of a run, US dollars")[column])
    panels[0].set_ylabel(_label(contest, "Best training"))
    labels = [arm.label[:48] for arm in contest.arms]
    figure.legend(panels[0].lines, labels, loc="outside upper center", ncols=min(len(labels), 4))
    free = " No model was paid for, so there is no plot against cost." * (not paid)
    return Figure.of(figure, f"The best so far: the mean over seeds, and their range.{free}")


def _climb(axes: Axes, arm: ArmResults, column: int, **style: Any) -> None:
    """Against evaluations or cost, as far as every run of the arm has gone."""
    trials = [trial for trial in arm.trials if trial.climb]
    trials = [trial for trial in trials if trial.summary] or trials
    if not trials:
        axes.plot([], [], **style)
        return
    climbs = [np.array(trial.climb) for trial in trials]
    end = min((trial.evaluations, trial.cost_usd)[column] for trial in trials)
    start = max(climb[0, column] for climb in climbs)
    grid = np.unique(np.concatenate([[end], *(climb[:, column] for climb in climbs)]))
    grid = grid[(grid >= start) & (grid <= max(start, end))]
    best = np.array([c[np.searchsorted(c[:, column], grid, "right") - 1, 2] for c in climbs])
    axes.step(grid, best.mean(axis=0), where="post", marker="o" * (len(grid) == 1), **style)
    band = best.min(axis=0), best.max(axis=0)
    axes.fill_between(grid, *band, step="post", alpha=0.12, linewidth=0, **style)


def _carry_figure(contest: Contest) -> list[Figure]:
    if not any(arm.tested for arm in contest.arms):
        return []
    figure, (axes,) = figures.panels()
    for index, arm in enumerate(contest.arms):
        bests = [trial.summary["best"] for trial in arm.trials if trial.summary and trial.test]
        points = ([best[split] for best in bests] for split in ("train", "test"))
        axes.plot(*points, "o", color=figures.colour(index))
    axes.set(xlabel=_label(contest, "Training"), ylabel=_label(contest, "Test"))
    figure.legend(axes.lines, [arm.label[:48] for arm in contest.arms], loc="outside right upper")
    return [Figure.of(figure, "Training against test fitness, for each run's winner.")]


def _run_table(study: Study, contest: Contest) -> Table:
    rows = []
    for arm in contest.arms:
        for trial in arm.trials:
            best = (trial.summary or {}).get("best", {})
            page = trial.folder / "report.html"
            target = quote(page.relative_to(study.folder).as_posix())
            link = Link("report", f"./{target}") if page.exists() else ""
            scores = (measured(best.get(split), best.get(f"{split}_error")) for split in SPLITS)
            rows.append((arm.label, trial.seed, trial.evaluations, *scores, link))
    return Table(("Arm", "Seed", "Evaluations", "Training", "Validation", "Test", ""), rows)
