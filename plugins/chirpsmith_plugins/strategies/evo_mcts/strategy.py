"""The `evo-mcts` strategy."""

from collections.abc import Sequence
from typing import Any

import attrs
from attrs import define, field

from chirpsmith.config import doc, within
from chirpsmith.discovery.records import Intent, Request, Result, Step
from chirpsmith_plugins.strategies.evo_mcts import prompts
from chirpsmith_plugins.strategies.evo_mcts.operators import OPERATORS, Expansion
from chirpsmith_plugins.strategies.prompts import DESCRIBE
from chirpsmith_plugins.strategies.schedule import Schedule, Scheduled, require_operators
from chirpsmith_plugins.strategies.tree import Node, Tree


@define
class EvoMCTS(Scheduled):
    """Tree search whose nodes are expanded by reflective crossover and mutation."""

    operators: tuple[str, ...] = field(
        default=(*["PC"] * 5, "PWC1", "PWC2", "SC", "PM1", "PM2"),
        metadata=doc("The slots of one expansion, in order."),
    )
    variants: int = field(
        default=8, validator=within(1), metadata=doc("Variants of the seed to start from.")
    )
    reflection: bool = field(default=True, metadata=doc("Ask the reflector before writing."))
    knowledge: bool = field(default=True, metadata=doc("Show the problem's outside knowledge."))
    exploration: float = field(
        default=0.1, validator=within(0), metadata=doc("UCT's constant, which decays to 0.")
    )
    max_depth: int = field(default=10, validator=within(2), metadata=doc("Where a descent stops."))
    partners: int = field(
        default=5, validator=within(1), metadata=doc("The most programs that SC and PM2 draw.")
    )
    top_size: int = field(
        default=10, validator=within(2), metadata=doc("How many programs the top set holds.")
    )
    path_is_children: bool = field(
        default=False, metadata=doc("As the reference code does, show PWC a node's children.")
    )
    favour_weak_siblings: bool = field(
        default=False, metadata=doc("As the reference code does, weigh SC's draws by 1/fitness.")
    )
    tree: Tree = field(init=False, repr=False)

    def __attrs_post_init__(self) -> None:
        require_operators(self.operators, OPERATORS)
        self.tree = Tree(self.top_size)

    def _learn(self, result: Result) -> None:
        if result.request and result.request.intent is None:
            summary = result.notes.get("reflection", "")
            self._seed = attrs.evolve(self._seed, notes={"idea": summary, "reflection": summary})
            if self._seed.number in self.tree.nodes:
                self.tree.nodes[self._seed.number].result = self._seed
        if result.score and not self.tree.in_top(result.fitness):
            self.tree.add(result, self.tree.parent_of(result))

    def _search(self) -> Schedule:
        if self.reflection:
            steps = prompts.SUMMARISE_SEED
            yield Request("summary", None, None, (self._seed,), steps, self._context(depth=1))
            yield from self._wait()
        yield from self._variants(self.variants)
        if self.tree.top:
            first = [name for name in ("PM1", "PM2") if name in self.operators]
            yield from self._expand(self.tree.root, first)
        while True:
            before = self._requests
            yield from self._descend()
            # Too few programs have survived for any operator to draw on.
            if self._requests == before:
                yield from self._variants(1)

    def _variants(self, count: int) -> Schedule:
        for _ in range(count):
            made = [n.program for n in self.tree.root.children if n.program.request]
            number = self._turn.number
            angle = prompts.ANGLES[number % len(prompts.ANGLES)]
            context = self._context(depth=1) | {"variant": number, "angle": angle}
            steps = self._steps(prompts.VARIANT)
            yield Request("variant", Intent.CREATE, None, (self._seed, *made), steps, context)
        yield from self._wait()

    def _descend(self) -> Schedule:
        node = self.tree.root
        while node.children:
            node = self.tree.select(node, self.exploration, self._turn.progress)
            if node.depth >= self.max_depth:
                return
            yield from self._expand(node, self.operators)

    def _expand(self, node: Node, slots: Sequence[str]) -> Schedule:
        switches = (self.partners, self.path_is_children, self.favour_weak_siblings)
        for name in slots:
            operator = OPERATORS[name]
            if draw := operator.draw(Expansion(self.tree, node, self._turn.rng, *switches)):
                yield Request(
                    name,
                    operator.intent,
                    tree_parent=node.number,
                    parents=tuple(drawn.program for drawn in draw.nodes),
                    steps=self._steps(operator.steps),
                    context={**self._context(node.depth + 1), **draw.context},
                )
        yield from self._wait()

    def _steps(self, steps: Sequence[Step]) -> tuple[Step, ...]:
        kept = [step for step in steps if self.reflection or step.role != "reflector"]
        return (*kept, DESCRIBE)

    def _context(self, depth: int) -> dict[str, Any]:
        return {"depth": depth, "knowledge": self.knowledge}
