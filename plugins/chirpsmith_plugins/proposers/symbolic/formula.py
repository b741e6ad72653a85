"""A function's result as one expression graph, and back to readable steps.

Edits are made on the graph, where a value used twice is one node. Writing it out again names each
building block once, in order, and drops whatever is no longer used.
"""

import ast
import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, count
from typing import Self

import attrs

from chirpsmith.discovery.programs import entry_function, parse
from chirpsmith_plugins.proposers.symbolic.grammar import Grammar

Change = Callable[[ast.expr], ast.expr]

LINE_LENGTH = 100
# Their variables are their own, so nothing inside them can be inlined or moved out.
_SCOPES = (ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp, ast.NamedExpr)


@attrs.define
class Formula:
    module: ast.Module
    function: ast.FunctionDef
    prelude: list[ast.stmt]
    """The statements before the closing run of plain assignments. They keep their structure."""
    result: ast.expr | None
    """None if the function does not end in a plain `return`."""

    @classmethod
    def read(cls, source: str, functions: Sequence[str]) -> Self:
        module = parse(source)
        function = entry_function(module, functions)
        body = function.body[ast.get_docstring(function) is not None :]
        last = body[-1] if body else None
        if not (isinstance(last, ast.Return) and last.value and _is_plain(last)):
            return cls(module, function, body, None)
        start = len(body) - 1
        while start and _assigned_name(body[start - 1]) and _is_plain(body[start - 1]):
            start -= 1
        values: dict[str, ast.expr] = {}
        for statement in body[start:-1]:
            assert isinstance(statement, ast.Assign)
            values[_assigned_name(statement)] = _substituted(statement.value, values)
        return cls(module, function, body[:start], _substituted(last.value, values))

    def roots(self) -> list[ast.AST]:
        helpers = [s for s in self.module.body if s is not self.function]
        return [*helpers, *self.prelude, *([self.result] if self.result else [])]

    def nodes(self) -> list[ast.AST]:
        """Every node that an edit may touch, once each."""
        return list(distinct_nodes(self.roots()))

    def replace(self, old: ast.expr, new: ast.expr) -> None:
        """Put `new` wherever `old` is used, other than inside `new` itself."""
        inside = {id(node) for node in distinct_nodes([new])}
        for node in self.nodes():
            if id(node) not in inside:
                _map_children(node, lambda child: new if child is old else child)
        if self.result is old:
            self.result = new

    def write(self, grammar: Grammar) -> str:
        taken = {node.id for node in self.nodes() if isinstance(node, ast.Name)}
        steps = _Steps(grammar, taken | {argument.arg for argument in self.function.args.args})
        lines = [line for statement in self.prelude for line in ast.unparse(statement).split("\n")]
        if self.result is not None:
            answer = steps.flattened(self.result)
            lines += [*steps.lines, *_statement("return", answer, grammar.meaning(self.result))]
        signature = copy.copy(self.function)
        signature.body = [ast.Pass()]
        function = ast.unparse(signature).removesuffix("    pass") + "".join(
            f"    {line}\n" for line in lines
        )
        blocks = [
            function.rstrip() if statement is self.function else ast.unparse(statement)
            for statement in self.module.body[ast.get_docstring(self.module) is not None :]
            if not isinstance(statement, ast.Import | ast.ImportFrom)
        ]
        return "\n\n\n".join(filter(None, [self._imports(grammar, taken), *blocks])) + "\n"

    def _imports(self, grammar: Grammar, used: set[str]) -> str:
        others = {"import numpy as np"} if "np" in used else set()
        names = used & grammar.functions
        for node in self.module.body:
            if isinstance(node, ast.ImportFrom) and node.module == grammar.module:
                names |= {ast.unparse(a) for a in node.names if (a.asname or a.name) in used}
            elif isinstance(node, ast.Import | ast.ImportFrom):
                others.add(ast.unparse(node))
        ours = f"from {grammar.module} import {', '.join(sorted(names))}"
        if len(ours) > LINE_LENGTH:
            listed = "".join(f"    {name},\n" for name in sorted(names))
            ours = f"from {grammar.module} import (\n{listed})"
        future_first = sorted(others, key=lambda line: ("__future__" not in line, line))
        return "\n\n".join(filter(None, ["\n".join(future_first), ours if names else ""]))


@attrs.define
class _Steps:
    """The assignments of a function body, as they are collected from its graph."""

    grammar: Grammar
    taken: set[str]
    lines: list[str] = attrs.field(factory=list)
    _names: dict[str, str] = attrs.field(factory=dict)
    _done: dict[int, ast.expr] = attrs.field(factory=dict)

    def flattened(self, node: ast.expr) -> ast.expr:
        """`node`, with each building block below it replaced by the name of a step."""
        return _with_children(node, self._step)

    def _step(self, node: ast.expr) -> ast.expr:
        if id(node) not in self._done:
            self._done[id(node)] = self._named(node)
        return self._done[id(node)]

    def _named(self, node: ast.expr) -> ast.expr:
        flat, term = self.flattened(node), self.grammar.term_of(node)
        if term is None:
            return flat
        text = ast.unparse(flat)
        if text not in self._names:
            choices = chain([term.name], (f"{term.name}_{number}" for number in count(2)))
            self._names[text] = next(name for name in choices if name not in self.taken)
            self.taken.add(self._names[text])
            self.lines += _statement(f"{self._names[text]} =", flat, term.meaning)
        return ast.Name(self._names[text], ast.Load())


@attrs.define
class Shapes:
    """Numbers expressions, alike if they read alike. `ast.dump` would repeat every shared value."""

    _numbers: dict[tuple[object, ...], int] = attrs.field(factory=dict)
    _known: dict[ast.AST, int] = attrs.field(factory=dict)

    def of(self, node: ast.AST) -> int:
        if node not in self._known:
            shape = type(node), *(self._part(value) for _, value in ast.iter_fields(node))
            self._known[node] = self._numbers.setdefault(shape, len(self._numbers))
        return self._known[node]

    def _part(self, value: object) -> object:
        if isinstance(value, list):
            return tuple(map(self._part, value))
        return self.of(value) if isinstance(value, ast.AST) else repr(value)


def distinct_nodes(
    roots: Sequence[ast.AST], parts: Callable[[ast.AST], Iterable[ast.AST]] = ast.iter_child_nodes
) -> Iterator[ast.AST]:
    seen, stack = set(), list(roots)
    while stack:
        if id(node := stack.pop()) not in seen:
            seen.add(id(node))
            yield node
            stack.extend(parts(node))


def _statement(start: str, value: ast.expr, meaning: str) -> list[str]:
    text = f"{start} {ast.unparse(value)}"
    lines = [text]
    if len(text) + 4 > LINE_LENGTH and isinstance(value, ast.Call):
        arguments = [f"    {ast.unparse(part)}," for part in [*value.args, *value.keywords]]
        lines = [f"{start} {ast.unparse(value.func)}(", *arguments, ")"]
    return [f"# {meaning}", *lines] if meaning else lines


def _assigned_name(statement: ast.stmt) -> str:
    match statement:
        case ast.Assign(targets=[ast.Name(id=name)]):
            return name
    return ""


def _is_plain(statement: ast.stmt) -> bool:
    return not any(isinstance(node, _SCOPES) for node in ast.walk(statement))


def _substituted(node: ast.expr, values: dict[str, ast.expr]) -> ast.expr:
    if isinstance(node, ast.Name):
        return values.get(node.id, node)
    return _with_children(node, lambda child: _substituted(child, values))


def _with_children(node: ast.expr, change: Change) -> ast.expr:
    """A shallow copy of `node`, with `change` applied to each expression directly below it."""
    clone = copy.copy(node)
    if isinstance(clone, ast.Call):
        clone.keywords = [ast.keyword(k.arg, change(k.value)) for k in clone.keywords]
    _map_children(clone, change)
    return clone


def _map_children(node: ast.AST, change: Change) -> None:
    for name, value in ast.iter_fields(node):
        if isinstance(value, ast.expr):
            setattr(node, name, change(value))
        elif isinstance(value, list):
            setattr(node, name, [change(v) if isinstance(v, ast.expr) else v for v in value])
