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

    @property
    def number(self) -> int | None:
        return self.result.number if self.result else None

    def subtree(self) -> list["Node"]:
        nodes = [self]
        for node in nodes:
            nodes.extend(node.children)
        return nodes

    def line(self) -> list["Node"]:
        """It and its ancestors, up to a child of the root."""
        return [self, *self.ancestors()][:-1]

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

    def parent_of(self, result: Result) -> Node:
        number = result.request.tree_parent if result.request else None
        return self.root if number is None else self.nodes[number]

    def in_top(self, fitness: float) -> bool:
        return any(same_fitness(node.program.fitness, fitness) for node in self.top)

    def select(self, node: Node, exploration: float, progress: float = 0.0) -> Node:
        """The child of highest UCT; of equals, the oldest. Exploration decays with `progress`."""
        exploration *= max(0.0, 1 - progress)
        spread = self.top[0].program.fitness - self.lowest + 1e-10

        def uct(child: Node) -> float:
            bonus = math.sqrt(math.log(node.visits + 1) / child.visits)
            return (child.value - self.lowest) / spread + exploration * bonus

        return max(node.children, key=uct)


def same_fitness(first: float, second: float) -> bool:
    return round(first, 5) == round(second, 5)


def best_first(nodes: Sequence[Node]) -> list[Node]:
    return sorted(nodes, key=lambda node: -node.program.fitness)


def distinct_weakest_first(nodes: Sequence[Node]) -> list[Node]:
    """The first node of each description. With no model, each program counts as its own."""
    distinct = {n.program.notes.get("description") or n.program.number: n for n in nodes[::-1]}
    return best_first(list(distinct.values()))[::-1]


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
