"""How varied the programs were, and how they scored by depth."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from chirpsmith.discovery.audit import spread
from chirpsmith.discovery.stored import Candidate
from chirpsmith_plugins.studies import figures
from chirpsmith_plugins.studies.analyses.diversity import Diversity, diversity, embedded
from chirpsmith_plugins.studies.blocks import Figure, Section, Table
from chirpsmith_plugins.studies.subject import Subject

MOST_IN_A_GROUP = 120
_BANDS = 5
_STRATA = {"Depth 1 to 4": range(1, 5), "5 to 7": range(5, 8), "8 or more": range(8, 2**62)}


def sections(subject: Subject) -> Iterator[Section]:
    scored = subject.run.scored
    if len(scored) < _BANDS:
        return
    by_phase = dict(zip(_phase_names(subject), subject.phases, strict=True))
    ranked = sorted(scored, key=lambda candidate: candidate.fitness)
    bands = [[ranked[i] for i in rows] for rows in np.array_split(range(len(ranked)), _BANDS)]
    by_band = {f"{20 * i}-{20 * i + 20}%": band for i, band in enumerate(bands)}
    groups = {"Phase": _measured(subject, by_phase), "Fitness rank": _measured(subject, by_band)}
    rows = [
        (f"{kind} {name}", d.programs, f"{d.shannon:.2f}", f"{d.cdi:.2f}", f"{d.relative_cdi:.2f}")
        for kind, group in groups.items()
        for name, d in group.items()
    ]
    table = Table(("", "Programs, n", "Shannon index", "CDI", "CDI / ln(n - 1)"), rows)
    yield Section("Diversity", [_diversity_figure(subject, groups), table])
    yield Section("Depth", [_strata_figure(subject)])


def _phase_names(subject: Subject) -> list[str]:
    return ["start", *(f"PT{index + 1}" for index in range(len(subject.transitions)))]


def _measured(subject: Subject, groups: Mapping[str, Sequence[Candidate]]) -> dict[str, Diversity]:
    def of(group: Sequence[Candidate]) -> Diversity:
        sources = [candidate.source or "" for candidate in spread(group, MOST_IN_A_GROUP)]
        return diversity(embedded(sources, subject.settings.embedding))

    return {name: of(group) for name, group in groups.items()}


def _diversity_figure(subject: Subject, groups: Mapping[str, Mapping[str, Diversity]]) -> Figure:
    figure, both = figures.panels(2, height=3.4, sharey=True)
    for axes, (kind, group) in zip(both, groups.items(), strict=True):
        places = np.arange(len(group))
        shannon, cdi = zip(*((d.shannon, d.cdi) for d in group.values()), strict=True)
        axes.bar(places - 0.2, shannon, 0.4, color=figures.colour(0), label="Shannon index")
        axes.bar(places + 0.2, cdi, 0.4, color=figures.colour(1), label="CDI")
        axes.set_xticks(places, list(group), fontsize=9)
        axes.set_xlabel(kind)
    both[0].set_ylabel("Entropy, nats")
    figure.legend(*both[0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
    embedding = subject.settings.embedding or "hashed counts of pieces of its syntax tree"
    return Figure.of(
        figure,
        f"Code is stripped of comments and names, and embedded by {embedding}. Both measures grow "
        f"with the size of a group, of which at most {MOST_IN_A_GROUP} programs are used.",
    )


def _strata_figure(subject: Subject) -> Figure:
    figure, panels = figures.panels(1 + bool(subject.tested))
    for index, depths in enumerate(_STRATA.values()):
        for place, phase in enumerate(subject.phases):
            group = [c for c in phase if subject.depths[c.number] in depths]
            at, shade = place + 0.27 * (index - 1), figures.colour(index)
            _box(panels[0], [candidate.fitness for candidate in group], at, shade)
            tests = [subject.tested[c.number][0] for c in group if c.number in subject.tested]
            panels[-1].plot([at] * len(tests), tests, "o", color=shade)
    values = [c.fitness for c in subject.run.scored], [v for v, _ in subject.tested.values()]
    for axes, split, shown in zip(panels, ("training", "test"), values, strict=False):
        figures.cut_below(axes, shown)
        axes.set_xticks(range(len(subject.phases)), _phase_names(subject), fontsize=9)
        axes.set(xlim=(-0.6, len(subject.phases) - 0.4), xlabel="Phase")
        axes.set_ylabel(subject.fitness_label(split))
    keys = [Patch(color=figures.colour(index), label=name) for index, name in enumerate(_STRATA)]
    figure.legend(handles=keys, loc="outside upper center", ncols=3)
    sample = " On the right is the sample that was tested." * bool(subject.tested)
    return Figure.of(figure, f"Quartiles of fitness, by phase and depth in the tree.{sample}")


def _box(axes: Axes, values: Sequence[float], at: float, shade: str) -> None:
    if values:
        low, first, median, third, high = np.percentile(values, [5, 25, 50, 75, 95])
        axes.vlines(at, low, high, color=shade, linewidth=1)
        axes.vlines(at, first, third, color=shade, linewidth=8)
        axes.plot(at, median, "o", color="white", markeredgecolor=shade, markersize=5)
