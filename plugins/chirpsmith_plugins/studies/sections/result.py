"""The top of a run's report: what was found, and how much better it is."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from chirpsmith.discovery.tasks import SPLITS
from chirpsmith_plugins.studies import figures
from chirpsmith_plugins.studies.blocks import (
    Block,
    Code,
    Figure,
    Headline,
    Section,
    Table,
    measured,
)
from chirpsmith_plugins.studies.subject import Subject

CLEAR_LEAD = 2.0
"""In standard errors."""
_CURVE = ("far_per_month", "distance_mpc", "distance_error_mpc")


def sections(subject: Subject) -> Iterator[Section]:
    summary, winner = subject.run.summary, subject.winner
    if winner is None:
        yield Section("Result", [Headline("No program has a score yet."), _provenance(subject)])
    elif summary is None:
        fitness = measured(winner.fitness, winner.fitness_error)
        headline = (
            f"The search has not finished. Program {winner.number} leads with {fitness} "
            f"{subject.run.unit} on the training data, which flatters it."
        )
        yield Section(
            "Result", [Headline(headline), _provenance(subject), Code(winner.source or "")]
        )
    else:
        source = summary.get("pruning", {}).get("source", winner.source)
        blocks: list[Block] = [Headline(_headline(summary)), _provenance(subject), _table(summary)]
        blocks += filter(None, [_sensitivity(summary) or _scores(subject, summary)])
        yield Section("Result", blocks)
        yield Section("The program", [Code(source)])


def verdict(difference: float, error: float) -> str:
    if abs(difference) <= CLEAR_LEAD * error:
        return "cannot be told apart"
    return "better" if difference > 0 else "worse"


def _headline(summary: Mapping[str, Any]) -> str:
    best, leads = summary["best"], summary["test_lead"]
    if best["test"] is None:
        return f"The winner has no score on test data: {best['failures'].get('test')}"
    score = f"{measured(best['test'], best['test_error'])} {summary['unit']}".strip()
    text = f"The winner scores {score} on test data."
    if not leads:
        return text
    name, lead = min(leads.items(), key=lambda item: item[1]["difference"])
    gap = measured(abs(lead["difference"]), lead["error"])
    comparison = {
        "better": f"It beats every baseline; the strongest, {name}, by {gap}.",
        "worse": f"It trails the strongest baseline, {name}, by {gap}.",
    }
    level = f"It cannot be told apart from the strongest baseline, {name}."
    return f"{text} {comparison.get(verdict(**lead), level)}"


def _provenance(subject: Subject) -> str:
    run, settings = subject.run, subject.run.settings
    author = ", ".join(run.models) or "no language model"
    counts = Counter(c.status.value for c in run.candidates if c.status != "note").most_common()
    outcomes = ", ".join(f"{count:,} {status}" for status, count in counts) or "none"
    text = (
        f"Written by the {settings.get('proposer.name')} proposer ({author}) in "
        f"{run.evaluations:,} evaluations ({outcomes}), for ${run.cost_usd:.2f}."
    )
    if run.simulated_noise:
        text += " The noise is simulated."
    if run.summary:
        text += (
            " The search saw the training data, and validation data picked the winner. Errors are "
            "one standard deviation; those of differences are paired."
        )
    return text


def _cards(summary: Mapping[str, Any]) -> dict[str, Any]:
    tested = {name: card for name, card in summary["baselines"].items() if card["test"] is not None}
    ranked = sorted(tested.items(), key=lambda item: -item[1]["test"])
    return {"winner": summary["best"], **dict(ranked), **summary["baselines"]}


def _table(summary: Mapping[str, Any]) -> Table:
    rows = []
    for name, card in _cards(summary).items():
        lead = summary["test_lead"].get(name)
        compared = (measured(lead["difference"], lead["error"]), verdict(**lead)) if lead else "  "
        rows.append((name, *(measured(card[s], card[f"{s}_error"]) for s in SPLITS), *compared))
    return Table(("", "Training", "Validation", "Test", "Winner's lead", "The winner is"), rows)


def _scores(subject: Subject, summary: Mapping[str, Any]) -> Figure | None:
    cards = {name: card for name, card in _cards(summary).items() if card["test"] is not None}
    if "winner" not in cards:
        return None
    figure, (axes,) = figures.panels(height=0.9 + 0.4 * len(cards))
    figures.dot_plot(axes, {name: (c["test"], c["test_error"]) for name, c in cards.items()})
    axes.set_xlabel(subject.fitness_label("test"))
    return Figure.of(figure, "The winner and the baselines on test data.")


def _sensitivity(summary: Mapping[str, Any]) -> Figure | None:
    curves: dict[str, Any] = {}
    for name, card in _cards(summary).items():
        details = card["test_details"] or {}
        curve = details.get("curve", details)
        twin = next((other for other in curves if curves[other] == curve), None)
        if twin and twin != "winner":
            curves[f"{twin} = {name}"] = curves.pop(twin)
        elif curve.get("far_per_month"):
            curves[name] = curve
    if "winner" not in curves:
        return None
    figure, (axes,) = figures.panels(height=4.6)
    points = {
        name: [row for row in zip(*map(curve.get, _CURVE), strict=True) if None not in row]
        for name, curve in curves.items()
    }
    tops = {name: max(row[1] for row in rows) for name, rows in points.items() if rows}
    hidden = [name for name, top in tops.items() if top < 0.4 * tops.get("winner", 0)]
    hidden *= len(tops) - len(hidden) > 2
    for place, name in enumerate(name for name in tops if name not in hidden):
        rates, distances, errors = np.array(points[name]).T
        shade = figures.colour(place - 1) if place else figures.BEST
        axes.plot(rates, distances, color=shade, label=name, linewidth=1.6 if place else 2.8)
        band = distances - errors, distances + errors
        axes.fill_between(rates, *band, color=shade, alpha=0.13, linewidth=0)
    axes.set(xscale="log", xlabel="False alarms a month")
    axes.set_ylabel(f"Sensitive distance, {summary['unit']}")
    figures.plain_log_ticks(axes.xaxis)
    axes.legend(loc="lower right")
    left_out = f" Far below, and left out: {', '.join(hidden)}." if hidden else ""
    return Figure.of(figure, f"Sensitivity on test data, with one-sigma bands.{left_out}")
