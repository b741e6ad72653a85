"""The search tree that the MCTS strategies share."""

import math
from collections.abc import Iterator, Sequence

import attrs
import numpy as np

from chirpsmith.discovery.records import Result


@attrs.define(eq=False)
class Node:
    result: Result | None
    """None for the root, which holds no program."""
    parent: "Node | None" = attrs.field(default=None, repr=False)
    children: list["Node"] = attrs.field(factory=list, repr=False)
    depth: int = 0
    value: float = -math.inf
    visits: int = 1

    @property
    def program(self) -> Result:
        assert self.result is not None
        return self.result

    def ancestors(self) -> Iterator["Node"]:
        """From its parent up to the root."""
        node = self.parent
        while node is not None:
            yield node
            node = node.parent


@attrs.define
class Tree:
    top_size: int
    root: Node = attrs.field(factory=lambda: Node(None))
    nodes: dict[int, Node] = attrs.field(factory=dict)
    top: list[Node] = attrs.field(factory=list)
    """The best nodes of distinct fitness, best first. Of equals, the first found stays."""
    lowest: float = 0.0

    def add(self, result: Result, parent: Node) -> None:
        """Hang a scored program under `parent`. Each ancestor takes its best child's value."""
        node = Node(result, parent, depth=parent.depth + 1, value=result.fitness)
        parent.children.append(node)
        self.nodes[result.number] = node
        self.lowest = min(self.lowest, result.fitness)
        if not self.in_top(result.fitness):
            self.top = best_first([*self.top, node])[: self.top_size]
        for ancestor in node.ancestors():
            ancestor.value = max(child.value for child in ancestor.children)
            ancestor.visits += 1

    def in_top(self, fitness: float) -> bool:
        return any(same_fitness(node.program.fitness, fitness) for node in self.top)

    def select(self, node: Node, exploration: float) -> Node:
        """The child of highest UCT; of equals, the oldest."""
        spread = self.top[0].program.fitness - self.lowest + 1e-10

        def uct(child: Node) -> float:
            bonus = math.sqrt(math.log(node.visits + 1) / child.visits)
            return (child.value - self.lowest) / spread + exploration * bonus

        return max(node.children, key=uct)


def same_fitness(first: float, second: float) -> bool:
    return round(first, 5) == round(second, 5)


def best_first(nodes: Sequence[Node]) -> list[Node]:
    return sorted(nodes, key=lambda node: -node.program.fitness)


def draw_by_rank(
    rng: np.random.Generator, nodes: Sequence[Node], count: int, *, replace: bool = False
) -> list[Node]:
    """Up to `count` nodes, where rank r of n has weight 1 / (r + 1 + n)."""
    ranked = best_first(nodes)
    if not ranked:
        return []
    weights = 1 / (np.arange(len(ranked)) + 1 + len(ranked))
    rows = rng.choice(len(ranked), min(count, len(ranked)), replace, weights / weights.sum())
    return [ranked[row] for row in rows]
