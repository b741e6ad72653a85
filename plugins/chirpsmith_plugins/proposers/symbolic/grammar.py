"""A problem's vocabulary as a typed grammar: what kind an expression is, and how to build one."""

import ast
import re
from collections.abc import Callable
from functools import cached_property, lru_cache

import attrs

from chirpsmith.discovery.programs import parse
from chirpsmith.discovery.tasks import Term, Vocabulary

_HOLE = re.compile(r"\$(\w+)")
_MARK = "hole__"


def holes(term: Term) -> list[str]:
    """The kind of each hole, in order."""
    return _HOLE.findall(term.template)


def instantiate(term: Term, fill: Callable[[str], ast.expr]) -> ast.expr:
    """The term's expression, with `fill(kind)` in each hole."""

    class Filler(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.expr:
            return fill(node.id.removeprefix(_MARK)) if node.id.startswith(_MARK) else node

    return Filler().visit(_pattern(term))


def _pattern(term: Term) -> ast.expr:
    (statement,) = parse(_HOLE.sub(rf"{_MARK}\1", term.template)).body
    assert isinstance(statement, ast.Expr)
    return statement.value


@lru_cache(maxsize=8)
def _patterns_of(terms: tuple[Term, ...]) -> list[tuple[Term, ast.expr]]:
    """To match against, and so never edited."""
    return [(term, _pattern(term)) for term in terms]


def _same(pattern: ast.AST, node: ast.AST) -> bool:
    match pattern, node:
        case ast.Name(), ast.Name():
            return pattern.id == node.id
        case ast.Attribute(), ast.Attribute():
            return pattern.attr == node.attr
        case ast.Subscript(slice=ast.Constant(ours)), ast.Subscript(slice=ast.Constant(theirs)):
            return ours == theirs
    composite = isinstance(pattern, ast.Call | ast.BinOp)  # these were compared part by part
    return type(pattern) is type(node) and not composite and ast.dump(pattern) == ast.dump(node)


@attrs.define
class Grammar:
    vocabulary: Vocabulary
    _patterns: list[tuple[Term, ast.expr]] = attrs.field(init=False)
    _matches: dict[ast.AST, tuple[Term | None, list[ast.AST]]] = attrs.field(
        init=False, factory=dict
    )

    def __attrs_post_init__(self) -> None:
        self._patterns = _patterns_of(tuple(self.vocabulary.terms))

    @property
    def module(self) -> str:
        return self.vocabulary.module

    @cached_property
    def functions(self) -> set[str]:
        """The names that come from `module`."""
        nodes = [node for _, pattern in self._patterns for node in ast.walk(pattern)]
        called = [node.func for node in nodes if isinstance(node, ast.Call)]
        return {f.id for f in called if isinstance(f, ast.Name)} if self.module else set()

    def terms(self, kind: str) -> list[Term]:
        return [term for term in self.vocabulary.terms if term.kind == kind]

    def term_of(self, node: ast.AST) -> Term | None:
        """The term that `node` is an instance of, whatever its constants have become."""
        return self._match(node)[0]

    def parts(self, node: ast.AST) -> list[ast.AST]:
        """What fills a term's holes; of any other node, its children."""
        term, fillers = self._match(node)
        return fillers if term else list(ast.iter_child_nodes(node))

    def forget(self) -> None:
        """Call after nodes have been edited in place."""
        self._matches.clear()

    def meaning(self, node: ast.AST) -> str:
        return term.meaning if (term := self.term_of(node)) else ""

    def kind_of(self, node: ast.AST) -> str | None:
        if isinstance(node, ast.Name):
            return self.vocabulary.arguments.get(node.id)
        if term := self.term_of(node):
            return term.kind
        if isinstance(node, ast.BinOp):
            return self.kind_of(node.left) or self.kind_of(node.right)
        return self.kind_of(node.operand) if isinstance(node, ast.UnaryOp) else None

    def _match(self, node: ast.AST) -> tuple[Term | None, list[ast.AST]]:
        if node not in self._matches:
            self._matches[node] = None, []
            for term, pattern in self._patterns:
                fillers: list[ast.AST] = []
                if type(pattern) is type(node) and self._fits(node, pattern, fillers):
                    self._matches[node] = term, fillers
                    break
        return self._matches[node]

    def _fits(self, node: ast.AST, pattern: ast.AST, fillers: list[ast.AST]) -> bool:
        match pattern, node:
            case ast.Name(id=name), _ if name.startswith(_MARK):
                fillers.append(node)
                return self.kind_of(node) == name.removeprefix(_MARK)
            case ast.Constant(), ast.Constant():
                return True
            case ast.Call(), ast.Call() if _same(pattern.func, node.func):
                pairs = list(zip(node.args, pattern.args, strict=False))
            case ast.BinOp(), ast.BinOp() if type(pattern.op) is type(node.op):
                pairs = [(node.left, pattern.left), (node.right, pattern.right)]
            case ast.UnaryOp(), ast.UnaryOp() if type(pattern.op) is type(node.op):
                pairs = [(node.operand, pattern.operand)]
            case ast.List(), ast.List() if len(pattern.elts) == len(node.elts):
                pairs = list(zip(node.elts, pattern.elts, strict=True))
            case _:
                return _same(pattern, node)
        return all(self._fits(part, shape, fillers) for part, shape in pairs)
