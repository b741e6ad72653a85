"""A problem's vocabulary as a typed grammar: what kind an expression is, and how to build one."""

import ast
import re
from collections.abc import Callable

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


@attrs.define
class Grammar:
    vocabulary: Vocabulary
    _patterns: list[tuple[Term, ast.expr]] = attrs.field(init=False)

    def __attrs_post_init__(self) -> None:
        self._patterns = [(term, _pattern(term)) for term in self.vocabulary.terms]

    @property
    def module(self) -> str:
        return self.vocabulary.module

    @property
    def functions(self) -> set[str]:
        """The names that come from `module`."""
        nodes = [node for _, pattern in self._patterns for node in ast.walk(pattern)]
        called = [node.func for node in nodes if isinstance(node, ast.Call)]
        return {f.id for f in called if isinstance(f, ast.Name)} if self.module else set()

    def terms(self, kind: str) -> list[Term]:
        return [term for term in self.vocabulary.terms if term.kind == kind]

    def term_of(self, node: ast.AST) -> Term | None:
        """The term that `node` is an instance of, whatever its constants have become."""
        return next((term for term, pattern in self._patterns if self._fits(node, pattern)), None)

    def meaning(self, node: ast.AST) -> str:
        return term.meaning if (term := self.term_of(node)) else ""

    def kind_of(self, node: ast.AST) -> str | None:
        if isinstance(node, ast.Name):
            return self.vocabulary.arguments.get(node.id)
        if isinstance(node, ast.BinOp):
            return self.kind_of(node.left) or self.kind_of(node.right)
        if isinstance(node, ast.UnaryOp):
            return self.kind_of(node.operand)
        return term.kind if (term := self.term_of(node)) else None

    def _fits(self, node: ast.AST, pattern: ast.AST) -> bool:
        match pattern, node:
            case ast.Name(id=name), _ if name.startswith(_MARK):
                return self.kind_of(node) == name.removeprefix(_MARK)
            case ast.Constant(), ast.Constant():
                return True
            case ast.Call(), ast.Call():
                return ast.dump(pattern.func) == ast.dump(node.func) and all(
                    map(self._fits, node.args, pattern.args)
                )
            case ast.BinOp(left=ast.Constant(), op=ast.Mult()), _:  # a scale may have been dropped
                return self._fits(node, pattern.right)
            case ast.BinOp(), ast.BinOp():
                same = type(pattern.op) is type(node.op)
                return (
                    same
                    and self._fits(node.right, pattern.right)
                    and self._fits(node.left, pattern.left)
                )
        return type(pattern) is type(node) and ast.dump(pattern) == ast.dump(node)
