"""Was a step of the search luck? The same request, made again."""

from collections.abc import Iterator

import numpy as np

from chirpsmith.discovery.revisiting import EdgeReruns, edge_reruns
from chirpsmith_plugins.studies import figures
from chirpsmith_plugins.studies.blocks import Block, Figure, Section
from chirpsmith_plugins.studies.subject import Subject


def sections(subject: Subject) -> Iterator[Section]:
    edges = [edge for edge in edge_reruns(subject.run) if edge.number < len(subject.run.candidates)]
    blocks: list[Block] = [_shown(subject, edge) for edge in edges]
    if not blocks and subject.transitions:
        number = subject.transitions[-1].number
        blocks = [
            f"None has been re-run. To see how much of the last transition was luck, run "
            f"chirpsmith report on this folder with --rerun {number} --times 20."
        ]
    if blocks:
        yield Section("Re-run edges", blocks)


def _shown(subject: Subject, edge: EdgeReruns) -> Block:
    child = subject.run.candidates[edge.number]
    parent = None if child.parent is None else subject.run.candidates[child.parent]
    values = np.array([candidate.fitness for candidate in edge.children if candidate.scored])
    text = (
        f"The {child.operator} request that made program {child.number}, made "
        f"{len(edge.children)} times more by {', '.join(edge.models) or 'the same proposer'} for "
        f"${edge.cost_usd:.2f}. Of these, {len(values)} scored"
    )
    if not len(values):
        return f"{text}."
    text += f", with a mean of {values.mean():.5g}"
    marks = {"parent": (parent, figures.MUTED), "original": (child, figures.BEST)}
    known = {name: (c, shade) for name, (c, shade) in marks.items() if c and c.scored}
    floor = figures.floor_of(values.tolist())
    figure, (axes,) = figures.panels(height=3)
    axes.hist(values.clip(floor), bins=20, color=figures.SCORED)
    for name, (other, shade) in known.items():
        label = f"The {name}, no. {other.number}"
        axes.axvline(other.fitness, color=shade, linewidth=2, label=label)
        text += f"; {np.sum(values > other.fitness) / len(edge.children):.0%} beat the {name}"
    axes.set(xlabel=subject.fitness_label("training"), ylabel="Re-runs")
    if known:
        figure.legend(loc="outside upper center", ncols=2)
    piled = " The first bin holds all that fell lower." * bool(values.min() < floor)
    return Figure.of(figure, f"{text}.{piled}")
