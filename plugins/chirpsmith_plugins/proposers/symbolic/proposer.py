"""The `symbolic` proposer."""

from collections.abc import Mapping
from typing import ClassVar

from attrs import field, frozen

from chirpsmith.config import doc, within
from chirpsmith.discovery.programs import entry_function, fingerprint, parse
from chirpsmith.discovery.records import Intent, Proposal, Request, Workbench
from chirpsmith_plugins.proposers.symbolic.edits import Editor
from chirpsmith_plugins.proposers.symbolic.formula import Formula
from chirpsmith_plugins.proposers.symbolic.grammar import Grammar

_MUTATIONS = {
    Editor.extend: 0.35,
    Editor.regrow: 0.2,
    Editor.swap: 0.15,
    Editor.tune: 0.2,
    Editor.prune: 0.1,
}
_DRAWS = 30


@frozen
class SymbolicProposer:
    """No language model: random edits on the syntax tree, from the problem's vocabulary.

    It tunes constants, swaps operators, grafts sub-expressions from a second parent, and adds and
    removes terms. It needs no key, and is the control for "did the model help?".
    """

    uses_model: ClassVar[bool] = False

    max_steps: int = field(
        default=12, validator=within(1, 40), metadata=doc("How many steps a program may grow to.")
    )

    def propose(self, request: Request, bench: Workbench) -> Proposal:
        if request.intent is None:
            return Proposal()
        task = bench.task
        grammar = Grammar(task.vocabulary)
        sources = [parent.source for parent in request.parents if parent.source] or [task.seed]
        tried = [*sources, *([bench.setback.source or task.seed] if bench.setback else [])]
        seen = {fingerprint(source, task.functions) for source in tried}
        room = max(self.max_steps, _steps(sources[0], bench))
        for _ in range(_DRAWS):
            editor = Editor(Formula.read(sources[0], task.functions), grammar, bench.rng)
            changes = _edit(editor, request.intent, sources[1:], bench)
            source = editor.formula.write(grammar)
            fits = changes and _steps(source, bench) <= room
            if fits and fingerprint(source, task.functions) not in seen:
                return Proposal(source, {"idea": "; ".join(changes)})
        return Proposal(error="The symbolic proposer found no edit to make.")

    def review(self, request: Request, proposal: Proposal, bench: Workbench) -> Mapping[str, str]:
        return {}


def _edit(editor: Editor, intent: Intent, donors: list[str], bench: Workbench) -> list[str]:
    rng = bench.rng
    changes: list[str | None] = []
    if intent is Intent.TUNE:
        changes += [editor.tune() for _ in range(rng.integers(1, 4))]
    if intent is Intent.CROSS and donors:
        donor = Formula.read(donors[rng.integers(len(donors))], bench.task.functions)
        changes.append(editor.graft(donor))
    extra = {Intent.TUNE: 0, Intent.CREATE: 2}.get(intent, int(rng.random() < 0.4))
    for _ in range(extra + (not any(changes))):
        choice = rng.choice(len(_MUTATIONS), p=list(_MUTATIONS.values()))
        editor.grammar.forget()
        changes.append(list(_MUTATIONS)[choice](editor))
    editor.grammar.forget()
    return [change for change in changes if change]


def _steps(source: str, bench: Workbench) -> int:
    return len(entry_function(parse(source), bench.task.functions).body)
