"""Small random edits to a formula. Each returns what it did, or None if it found nothing to do."""

import ast
import builtins
import copy
from collections.abc import Sequence
from typing import TypeVar

import attrs
import numpy as np

from chirpsmith.discovery.tasks import Term
from chirpsmith_plugins.proposers.symbolic.formula import Formula, Shapes, distinct_nodes
from chirpsmith_plugins.proposers.symbolic.grammar import Grammar, holes, instantiate

T = TypeVar("T")

_OPERATORS: tuple[type[ast.operator], ...] = (ast.Add, ast.Sub, ast.Mult, ast.Div)
_TUNING_STEP = 0.45  # in the logarithm
_NEW_BLOCK_CHANCE = 0.5
_MAX_DEPTH = 2


class _DeadEndError(Exception):
    """The vocabulary offers no value of a kind that is needed."""


@attrs.frozen
class Editor:
    formula: Formula
    grammar: Grammar
    rng: np.random.Generator

    def tune(self) -> str | None:
        """Scale a constant. Whole numbers are left, as they are mostly axes and sizes."""
        nodes = self.formula.nodes()
        constants = [n for n in nodes if isinstance(n, ast.Constant) and type(n.value) is float]
        if not constants:
            return None
        constant = self._pick(constants)
        old = constant.value
        assert isinstance(old, float)
        constant.value = float(f"{(old or 0.1) * np.exp(self.rng.normal(0, _TUNING_STEP)):.2g}")
        return f"changed {old:g} to {constant.value:g}"

    def swap(self) -> str | None:
        """Use another operator, or another building block on the same inputs."""
        nodes = distinct_nodes(self.formula.roots(), self.grammar.parts)
        sums = [n for n in nodes if isinstance(n, ast.BinOp) and isinstance(n.op, _OPERATORS)]
        # A building block with another operator would no longer mean what its comment says.
        sums = [node for node in sums if not self.grammar.term_of(node)]
        blocks = [node for node, _ in self._values() if self._alternatives(node)]
        if not sums and not blocks:
            return None
        node = self._pick([*sums, *blocks])
        if isinstance(node, ast.BinOp) and node in sums:
            node.op = self._pick([op for op in _OPERATORS if not isinstance(node.op, op)])()
            return "swapped an operator"
        term = self._pick(self._alternatives(node))
        return self._put(node, term, self._inputs(node), "swapped in")

    def extend(self) -> str | None:
        """Pass a value through a building block, which may bring in new ones."""
        options = [
            (node, terms) for node, kind in self._values() if (terms := self._wrappers(kind))
        ]
        if not options:
            return None
        node, terms = self._pick(options)
        term = self._pick(terms)
        if holes(term).count(term.kind) == 1 and self._applies(term):
            return None  # the same step twice is better had by tuning it
        return self._put(node, term, [node], "added")

    def regrow(self) -> str | None:
        """Compute a value another way, from what it was made of."""
        options = [
            (node, kind) for node, kind in self._values() if len(self.grammar.terms(kind)) > 1
        ]
        if not options:
            return None
        node, kind = self._pick(options)
        return self._put(node, self._pick(self.grammar.terms(kind)), [], "rebuilt a step as")

    def prune(self) -> str | None:
        """Skip a step."""
        options = [
            (node, part)
            for node, kind in self._values()
            for part in self._inputs(node)
            if self.grammar.kind_of(part) == kind
        ]
        if not options:
            return None
        self.formula.replace(*self._pick(options))
        return "removed a step"

    def graft(self, donor: Formula) -> str | None:
        """Bring in a sub-expression of another program, in place of a value or beside it."""
        ours = self._values()
        available = {node.id for node in self.formula.nodes() if isinstance(node, ast.Name)}
        available |= {"np", *self.grammar.functions, *self.grammar.vocabulary.arguments}
        available |= set(dir(builtins))
        shapes = Shapes()
        known = {shapes.of(node) for node, _ in ours}
        options = [
            (node, gift, kind)
            for gift, kind in attrs.evolve(self, formula=donor)._values()
            if shapes.of(gift) not in known and _names(gift) <= available
            for node, our_kind in ours
            if our_kind == kind
        ]
        if not options:
            return None
        node, gift, kind = self._pick(options)
        gift = copy.deepcopy(gift)
        joins = [term for term in self._wrappers(kind) if holes(term).count(kind) == 2]
        if joins and self.rng.random() < 0.5:
            return self._put(node, self._pick(joins), [node, gift], "joined a parent's step by")
        self.formula.replace(node, gift)
        return "took a step from the other parent"

    def _put(self, node: ast.expr, term: Term, inputs: list[ast.expr], verb: str) -> str | None:
        try:
            self.formula.replace(node, self._built(term, inputs, node, depth=0))
        except _DeadEndError:
            return None
        return f"{verb} {term.name}"

    def _built(self, term: Term, inputs: list[ast.expr], site: ast.expr, depth: int) -> ast.expr:
        """An instance of `term` that uses `inputs` first, and then any values that fit."""
        unused = list(inputs)

        def fill(kind: str) -> ast.expr:
            given = next((part for part in unused if self.grammar.kind_of(part) == kind), None)
            if given is None:
                return self._any_value(kind, site, depth + 1)
            unused.remove(given)
            return given

        return instantiate(term, fill)

    def _any_value(self, kind: str, site: ast.expr, depth: int) -> ast.expr:
        # Whatever is computed from the site cannot also feed it.
        existing = [
            node
            for node, its_kind in self._values()
            if its_kind == kind and all(part is not site for part in distinct_nodes([node]))
        ]
        arguments = [n for n, k in self.grammar.vocabulary.arguments.items() if k == kind]
        existing += [ast.Name(name, ast.Load()) for name in arguments]
        terms = [term for term in self.grammar.terms(kind) if kind not in holes(term) or existing]
        terms = [term for term in terms if holes(term) or not existing]
        wants_new = depth <= _MAX_DEPTH and self.rng.random() < _NEW_BLOCK_CHANCE / depth
        if terms and depth < 8 and (wants_new or not existing):
            return self._built(self._pick(terms), [], site, depth)
        if not existing:
            raise _DeadEndError
        return self._pick(existing)

    def _values(self) -> list[tuple[ast.expr, str]]:
        """The expressions of known kind that the result is computed from."""
        nodes = distinct_nodes(
            [self.formula.result] if self.formula.result else [], self.grammar.parts
        )
        kinds = [(node, self.grammar.kind_of(node)) for node in nodes]
        return [(node, kind) for node, kind in kinds if kind and isinstance(node, ast.expr)]

    def _applies(self, term: Term) -> bool:
        return any(self.grammar.term_of(node) == term for node, _ in self._values())

    def _inputs(self, node: ast.expr) -> list[ast.expr]:
        parts = [part for part in self.grammar.parts(node) if isinstance(part, ast.expr)]
        return [part for part in parts if self.grammar.kind_of(part)]

    def _wrappers(self, kind: str) -> list[Term]:
        return [term for term in self.grammar.terms(kind) if kind in holes(term)]

    def _alternatives(self, node: ast.expr) -> list[Term]:
        current = self.grammar.term_of(node)
        if current is None:
            return []
        rivals = self.grammar.terms(current.kind)
        return [term for term in rivals if term != current and holes(term) == holes(current)]

    def _pick(self, options: Sequence[T]) -> T:
        return options[int(self.rng.integers(len(options)))]


def _names(node: ast.expr) -> set[str]:
    return {part.id for part in distinct_nodes([node]) if isinstance(part, ast.Name)}
