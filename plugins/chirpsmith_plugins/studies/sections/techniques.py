"""Which techniques go with a higher fitness."""

from collections.abc import Collection, Iterator, Sequence

from chirpsmith.discovery.audit import spread
from chirpsmith.discovery.revisiting import ask_about
from chirpsmith.discovery.stored import Candidate
from chirpsmith_plugins.studies import figures
from chirpsmith_plugins.studies.analyses import code, techniques
from chirpsmith_plugins.studies.analyses.techniques import Impact
from chirpsmith_plugins.studies.blocks import Block, Figure, Section, Table
from chirpsmith_plugins.studies.subject import Subject

SIGNIFICANCE = 0.05
_LISTED = 14


def sections(subject: Subject) -> Iterator[Section]:
    sample = spread(subject.run.scored, subject.settings.tagged)
    if not sample:
        return
    tags, origin = _tags(subject, sample)
    fitness = [subject.run.candidates[number].fitness for number in tags]
    found = techniques.impacts(list(tags.values()), fitness)
    blocks: list[Block] = [
        f"The techniques of {len(tags):,} programs, {origin}. Of these techniques, {len(found)} "
        f"have at least {techniques.FEWEST_ON_EACH_SIDE} users and as many non-users, and were put "
        "to a Mann-Whitney test with Holm's correction. Relatives share techniques and are not "
        "independent, so these are associations, and the p-values are optimistic."
    ]
    if found:
        blocks += [_figure(found[:_LISTED]), _table(found[:_LISTED])]
    yield Section("Techniques", blocks)


def _tags(subject: Subject, sample: Sequence[Candidate]) -> tuple[dict[int, Collection[str]], str]:
    if subject.settings.tags == "syntax":
        read = {c.number: code.tags(c.source or "") for c in sample}
        return dict(read), "read from their syntax trees"
    questions = {c.number: techniques.question(c.source or "") for c in sample}
    replies = ask_about(subject.run, "tags", questions, subject.given)
    answers = {number: techniques.tags_in(reply.text) for number, reply in replies.items()}
    models = ", ".join(sorted({reply.model for reply in replies.values()}))
    return {n: tags for n, tags in answers.items() if tags is not None}, f"labelled by {models}"


def _name(impact: Impact) -> str:
    return ", ".join(impact.tags[:2]) + ", ..." * (len(impact.tags) > 2)


def _figure(found: Sequence[Impact]) -> Figure:
    ordered = sorted(found, key=lambda impact: impact.effect)
    figure, (axes,) = figures.panels(height=0.9 + 0.3 * len(found))
    shades = [figures.SCORED if i.p_value < SIGNIFICANCE else "#c4c9cf" for i in ordered]
    axes.barh(range(len(ordered)), [impact.effect for impact in ordered], color=shades)
    axes.set_yticks(range(len(ordered)), [_name(impact)[:48] for impact in ordered], fontsize=9)
    axes.axvline(0, color="black", linewidth=0.8)
    axes.set(xlim=(-1, 1), xlabel="Effect on training fitness (rank-biserial correlation)")
    return Figure.of(figure, f"Blue bars have a corrected p below {SIGNIFICANCE}.")


def _table(found: Sequence[Impact]) -> Table:
    rows = [
        (
            ", ".join(impact.tags),
            impact.users,
            f"{impact.median_with:.5g}",
            f"{impact.median_without:.5g}",
            f"{impact.effect:+.2f}",
            f"{impact.p_value:.2g}",
        )
        for impact in found
    ]
    return Table(("Technique", "Users", "Median with", "Without", "Effect", "p"), rows, [0])
