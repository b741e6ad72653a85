"""Fitness against evaluations."""

from collections.abc import Iterator

from chirpsmith_plugins.studies import figures
from chirpsmith_plugins.studies.analyses.phases import new_bests
from chirpsmith_plugins.studies.blocks import Block, Figure, Link, Section, Table
from chirpsmith_plugins.studies.subject import Subject


def sections(subject: Subject) -> Iterator[Section]:
    if not subject.run.scored:
        return
    blocks: list[Block] = [_figure(subject)]
    rows = [
        (f"PT{index}", Link.to_candidate(c.number), c.evaluations, f"{c.fitness:.5g}", c.idea)
        for index, c in enumerate(subject.transitions, start=1)
    ]
    if rows:
        blocks.append(Table(("", "Program", "Evaluation", "Fitness", "Idea"), rows))
    yield Section("Progress", blocks)


def _figure(subject: Subject) -> Figure:
    run = subject.run
    bests, fitnesses = new_bests(run.candidates), [c.fitness for c in run.scored]
    figure, (axes,) = figures.panels(height=4.4)
    axes.scatter(
        [c.evaluations for c in run.scored],
        fitnesses,
        s=14 if len(fitnesses) < 1000 else 4,
        color=figures.SCORED,
        alpha=0.45,
        linewidths=0,
        rasterized=len(fitnesses) > 1000,
        label="Each program",
    )
    steps = [*(c.evaluations for c in bests), run.evaluations]
    heights = [c.fitness for c in [*bests, bests[-1]]]
    axes.step(steps, heights, where="post", color=figures.BEST, linewidth=2, label="Best so far")
    for index, c in enumerate(subject.transitions, start=1):
        place = (c.evaluations, c.fitness)
        axes.plot(*place, "*", color=figures.BEST, markersize=14, markeredgecolor="white")
        axes.annotate(f"PT{index}", place, (-6, 5), textcoords="offset points", ha="right")
    baselines = (run.summary or {}).get("baselines", {})
    trained = {name: card["train"] for name, card in baselines.items() if card["train"] is not None}
    figures.cut_below(axes, [*fitnesses, *trained.values()], keep=bests[0].fitness)
    below = sum(fitness < axes.get_ylim()[0] for fitness in fitnesses)
    if trained:
        name = max(trained, key=trained.__getitem__)
        axes.axhline(trained[name], color=figures.MUTED, linestyle="--", label=f"Baseline {name}")
    axes.set(xlabel="Evaluations", ylabel=subject.fitness_label("training"))
    figure.legend(loc="outside upper center", ncols=3)
    caption = (
        "A phase transition (PT) is a new best that makes at least "
        f"{subject.settings.transition:.0%} of the whole gain."
    )
    return Figure.of(figure, caption + f" Programs below the axis: {below}." * bool(below))
