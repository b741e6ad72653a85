"""What each term and step of the winner is worth."""

from collections.abc import Iterator

from chirpsmith_plugins.studies.blocks import Block, Link, Section, Table, measured
from chirpsmith_plugins.studies.subject import Subject


def sections(subject: Subject) -> Iterator[Section]:
    pruning = (subject.run.summary or {}).get("pruning")
    if not (pruning and pruning["parts"] and subject.winner):
        return
    parts, written = pruning["parts"], subject.winner.source or ""
    runnable = sorted((p for p in parts if p["worth"] is not None), key=lambda p: -p["worth"])
    before, after = (len(text.strip().splitlines()) for text in (written, pruning["source"]))
    outcome = "Nothing could go, so it is left whole."
    if pruning["source"] != written:
        outcome = f"What could go together was pruned, from {before} lines to {after}."
    text = (
        f"Each term and step of program {subject.winner.number} was taken out in turn. Its worth "
        f"is the validation fitness that is lost without it. {outcome}"
    )
    if essential := len(parts) - len(runnable):
        text += f" Not listed: {essential} without which it does not run."
    if pruning["untried"]:
        text += f" Not tried: {pruning['untried']} beyond engine.prune_trials."
    source = Link.to_candidate(subject.winner.number).target
    rows = [
        (
            Link(str(part["line"]), source),
            *part["label"].split(" ", 1),
            measured(part["worth"], part["error"]),
            "pruned" * part["pruned"],
        )
        for part in runnable
    ]
    blocks: list[Block] = [text, Table(("Line", "", "Taken out", "Worth", ""), rows, [2])]
    yield Section("What each part is worth", blocks)
