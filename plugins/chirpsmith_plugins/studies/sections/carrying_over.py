"""Whether training fitness carries over: to test data, and to data of another kind."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import scipy.stats

from chirpsmith_plugins.studies import figures
from chirpsmith_plugins.studies.blocks import Block, Figure, Section, Table, measured
from chirpsmith_plugins.studies.sections.result import verdict
from chirpsmith_plugins.studies.subject import Subject


def sections(subject: Subject) -> Iterator[Section]:
    audit = (subject.run.summary or {}).get("audit", {})
    blocks: list[Block] = [_scatter(subject)] if subject.tested else []
    if "unfamiliar" in audit:
        blocks += [f"Unlike the training data: {audit['unfamiliar_data']}.", _table(audit)]
    if blocks:
        yield Section("Does it carry over?", blocks)


def _scatter(subject: Subject) -> Figure:
    train = np.array([subject.run.candidates[number].fitness for number in subject.tested])
    test, errors = np.array(list(subject.tested.values())).T
    shown = train >= figures.floor_of(train.tolist())
    figure, (axes,) = figures.panels()
    style: dict[str, Any] = {"fmt": "o", "capsize": 3}
    axes.errorbar(train[shown], test[shown], errors[shown], color=figures.SCORED, **style)
    best = (subject.run.summary or {})["best"]
    if None not in (best["train"], best["test"]):
        point = (best["train"], best["test"], best["test_error"])
        axes.errorbar(*point, color=figures.BEST, label="Winner", **style)
        axes.legend(loc="lower right")
    axes.set(xlabel=subject.fitness_label("training"), ylabel=subject.fitness_label("test"))
    caption = f"{len(train)} programs, evenly spaced in rank, tested once the winner was fixed."
    if len(train) > 2 and np.ptp(train) and np.ptp(test):
        linear, ranked = scipy.stats.pearsonr(train, test)[0], scipy.stats.spearmanr(train, test)[0]
        caption += f" Correlation: {linear:.2f}; of ranks: {ranked:.2f}."
    if not shown.all():
        caption += f" Far below, and left out of the plot: {np.sum(~shown)}."
    return Figure.of(figure, caption)


def _table(audit: Mapping[str, Any]) -> Table:
    rows = []
    for name, score in audit["unfamiliar"].items():
        lead = score["lead"] if score and name != "best" else None
        fitness = measured(score["fitness"], score["error"]) if score else "failed"
        compared = (measured(*lead), verdict(*lead)) if lead else ("", "")
        rows.append(("winner" if name == "best" else name, fitness, *compared))
    return Table(("", "Fitness there", "Winner's lead", "The winner is"), rows)
