"""Evo-MCTS's operators: which programs each one draws on when a node is expanded."""

from collections.abc import Callable, Mapping
from typing import Any

import attrs
import numpy as np

from chirpsmith.discovery.records import Intent, Step
from chirpsmith_plugins.strategies.evo_mcts import prompts
from chirpsmith_plugins.strategies.tree import (
    Node,
    Tree,
    distinct_weakest_first,
    draw_by_rank,
    same_fitness,
)


@attrs.frozen
class Draw:
    """The prompt parents, the one to change first, and any further values for the prompts."""

    nodes: list[Node]
    context: Mapping[str, Any] = attrs.field(factory=dict)


@attrs.frozen
class Expansion:
    """One slot of a node's expansion. A draw of None skips the slot."""

    tree: Tree
    node: Node
    rng: np.random.Generator
    partners: int
    path_is_children: bool
    favour_weak_siblings: bool

    def node_and_sibling(self) -> Draw | None:
        fitness = self.node.program.fitness
        siblings = self.node.parent.children if self.node.parent else []
        for group in (siblings, self.tree.top):
            if rivals := [n for n in group if not same_fitness(n.program.fitness, fitness)]:
                return Draw([self.node, rivals[self.rng.integers(len(rivals))]])
        return None

    def node_and_pool(self) -> Draw | None:
        pool = self._pool(without=self.node)
        if not pool:
            return None
        fitnesses = np.array([node.program.fitness for node in pool])
        if self.favour_weak_siblings and (fitnesses > 0).all():
            odds = 1 / fitnesses / np.sum(1 / fitnesses)
            rows = self.rng.choice(len(pool), min(self.partners, len(pool)), p=odds)
            return Draw([self.node, *(pool[row] for row in rows)])
        return Draw([self.node, *draw_by_rank(self.rng, pool, self.partners, replace=True)])

    def path(self) -> Draw | None:
        line = self.node.line()
        if self.path_is_children and self.node.children:
            line = self.node.children
        weakest_first = distinct_weakest_first(line)
        if len(weakest_first) < 2:
            return None
        others = [node for node in weakest_first if node is not self.node]
        return Draw([self.node, *others], {"path": [(n.program, n.depth) for n in weakest_first]})

    def elite_and_one(self) -> Draw | None:
        return self._elite_and(1)

    def elite_and_several(self) -> Draw | None:
        return self._elite_and(self.partners)

    def _elite_and(self, count: int) -> Draw | None:
        elite = self.tree.top[0]
        others = draw_by_rank(self.rng, self._pool(without=elite), count)
        return Draw([elite, *others]) if others else None

    def _pool(self, without: Node) -> list[Node]:
        """The node's children, or the top set while that leaves no choice."""
        groups = (self.node.children, self.tree.top)
        return next(filter(None, ([n for n in group if n is not without] for group in groups)), [])


@attrs.frozen
class Operator:
    intent: Intent
    draw: Callable[[Expansion], Draw | None]
    steps: tuple[Step, ...]


OPERATORS = {
    "PC": Operator(Intent.CROSS, Expansion.node_and_sibling, prompts.PARENT_CROSSOVER),
    "PWC1": Operator(Intent.MUTATE, Expansion.path, prompts.PATH_REFLECTIONS),
    "PWC2": Operator(Intent.TUNE, Expansion.path, prompts.PATH_PROGRAMS),
    "SC": Operator(Intent.MUTATE, Expansion.node_and_pool, prompts.SIBLING_CROSSOVER),
    "PM1": Operator(Intent.CROSS, Expansion.elite_and_one, prompts.ELITE_TRANSFER),
    "PM2": Operator(Intent.MUTATE, Expansion.elite_and_several, prompts.ELITE_VARIANT),
}
