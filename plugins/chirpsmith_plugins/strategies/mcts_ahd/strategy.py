"""The `mcts-ahd` strategy."""

import math
from collections.abc import Sequence

from attrs import define, field

from chirpsmith.config import doc, within
from chirpsmith.discovery.records import Intent, Request, Result
from chirpsmith_plugins.strategies.mcts_ahd.prompts import STEPS
from chirpsmith_plugins.strategies.prompts import DESCRIBE
from chirpsmith_plugins.strategies.schedule import Schedule, Scheduled, require_operators
from chirpsmith_plugins.strategies.tree import (
    Node,
    Tree,
    distinct_weakest_first,
    draw_by_rank,
    same_fitness,
)

_EXPANSIONS = {"e2": Intent.CROSS, "m1": Intent.MUTATE, "m2": Intent.TUNE, "s1": Intent.CROSS}
_E1_PROGRAMS = (2, 5)
_TRIES_PER_INITIAL_NODE = 5


@define
class MCTSAHD(Scheduled):
    """Tree search that widens as it goes, and expands the leaf at which a descent stops."""

    operators: tuple[str, ...] = field(
        default=("e2", "m1", "m1", "m2", "m2", "s1"),
        metadata=doc("The slots of one expansion, in order."),
    )
    initial: int = field(
        default=4, validator=within(1), metadata=doc("Programs to write before the first descent.")
    )
    use_seed: bool = field(
        default=False, metadata=doc("Start from the problem's seed, as the other strategies do.")
    )
    knowledge: bool = field(default=False, metadata=doc("Show the problem's outside knowledge."))
    exploration: float = field(
        default=0.1, validator=within(0), metadata=doc("UCT's constant, which decays to 0.")
    )
    widening: float = field(
        default=0.5,
        validator=within(0, 1),
        metadata=doc("A node passed with N visits may have N to this power children."),
    )
    max_depth: int = field(default=10, validator=within(1), metadata=doc("Where a descent stops."))
    top_size: int = field(
        default=10, validator=within(2), metadata=doc("How many programs the top set holds.")
    )
    tree: Tree = field(init=False, repr=False)

    def __attrs_post_init__(self) -> None:
        require_operators(self.operators, _EXPANSIONS)
        self.tree = Tree(self.top_size)

    def _learn(self, result: Result) -> None:
        if not result.score or (result.request is None and not self.use_seed):
            return
        parent = self.tree.parent_of(result)
        rivals = parent.children if parent is self.tree.root else []
        if not any(same_fitness(rival.program.fitness, result.fitness) for rival in rivals):
            self.tree.add(result, parent)

    def _search(self) -> Schedule:
        for index in range(self.initial):
            yield from self._initial_node(from_scratch=index == 0)
        while True:
            before = self._requests
            yield from self._descend()
            # Too few programs have survived for any operator to draw on.
            if self._requests == before:
                yield from self._initial_node(from_scratch=False)

    def _initial_node(self, from_scratch: bool) -> Schedule:
        made = self.tree.root.children
        count = len(made)
        for _ in range(_TRIES_PER_INITIAL_NODE):
            seed = [self._seed] * self.use_seed
            yield self._request("i1", None, seed) if from_scratch or not made else self._e1(made)
            yield from self._wait()
            if len(made) > count:
                return

    def _descend(self) -> Schedule:
        node = self.tree.root
        while node.children and node.depth < self.max_depth:
            chosen = self.tree.select(node, self.exploration, self._turn.progress)
            if math.floor(node.visits**self.widening) > len(node.children):
                yield from self._widen(node)
            node = chosen
        if node is not self.tree.root:
            for name in self.operators:
                yield from self._slot(name, node)
        yield from self._wait()

    def _widen(self, node: Node) -> Schedule:
        if node is self.tree.root:
            branches = [child.subtree() for child in node.children]
            yield self._e1([branch[self._turn.rng.integers(len(branch))] for branch in branches])
        elif "e2" in self.operators:
            yield from self._slot("e2", node)

    def _e1(self, pool: Sequence[Node]) -> Request:
        rng = self._turn.rng
        count = min(int(rng.integers(*_E1_PROGRAMS, endpoint=True)), len(pool))
        drawn = [pool[row].program for row in rng.integers(len(pool), size=count)]
        return self._request("e1", None, drawn)

    def _slot(self, name: str, node: Node) -> Schedule:
        """One request, or none if the operator has nothing to draw on."""
        others, path = [], []
        if name == "e2":
            others = draw_by_rank(self._turn.rng, [n for n in self.tree.top if n is not node], 1)
        elif name == "s1":
            path = distinct_weakest_first(node.line())
            others = [n for n in path if n is not node]
        if others or _EXPANSIONS[name] is not Intent.CROSS:
            programs = [n.program for n in (node, *others)]
            yield self._request(name, node.number, programs, [n.program for n in path])

    def _request(
        self, name: str, under: int | None, parents: Sequence[Result], path: Sequence[Result] = ()
    ) -> Request:
        intent = _EXPANSIONS.get(name, Intent.CREATE)
        context = {"knowledge": self.knowledge, "path": path}
        return Request(name, intent, under, tuple(parents), (STEPS[name], DESCRIBE), context)
