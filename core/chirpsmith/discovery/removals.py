"""A program with one term or step taken out. Edits are made on the text, so comments survive."""

import ast
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import accumulate

import attrs

from chirpsmith.discovery.programs import fingerprint, parse
from chirpsmith.errors import ProgramError

_SUMS, _PRODUCTS = (ast.Add, ast.Sub), (ast.Mult, ast.Div)
_BLOCKS = ("body", "orelse")
_LABEL_CHARACTERS = 90


@attrs.frozen
class Removal:
    label: str
    """What is taken out, such as "term 0.5 * x" or "step smoothed"."""
    line: int
    source: str = attrs.field(repr=False)
    """What is left, without the code that nothing uses any more."""


def removals(source: str, functions: Sequence[str]) -> list[Removal]:
    """Each distinct program that lacks one term or step of `source`, in the order of the code."""
    text = _Text(source)
    edits = [edit for function in text.functions() for edit in _edits(text, function)]
    seen, uses, found = {fingerprint(source, functions)}, Counter[str](), []
    for label, line, edited in [("unused code", 0, source), *edits]:
        with suppress(ProgramError):
            left = _tidied(edited, functions)
            if (key := fingerprint(left, functions)) not in seen:
                seen.add(key)
                uses[label] += 1
                repeat = f" ({uses[label]})" if uses[label] > 1 else ""
                found.append(Removal(label + repeat, line, left))
    return found


class _Text:
    """A source with its syntax tree, whose columns count bytes."""

    def __init__(self, source: str) -> None:
        self.module = parse(source)
        self._bytes = source.encode()
        self._lines = self._bytes.splitlines(keepends=True)
        self._starts = [0, *accumulate(map(len, self._lines))]

    def functions(self) -> list[ast.FunctionDef]:
        return [node for node in self.module.body if isinstance(node, ast.FunctionDef)]

    def of(self, node: ast.expr) -> str:
        return self._bytes[slice(*self._span(node))].decode()

    def replaced(self, nodes: Sequence[ast.expr | ast.stmt], new: str) -> str:
        edited = self._bytes
        for start, end in sorted(map(self._span, nodes), reverse=True):
            edited = edited[:start] + new.encode() + edited[end:]
        return edited.decode()

    def without(self, statement: ast.stmt) -> str:
        """Its lines go, and the comments that stand directly above them."""
        start, end = self._span(statement)
        first, last = statement.lineno - 1, statement.end_lineno or statement.lineno
        before, after = (
            self._bytes[self._starts[first] : start],
            self._bytes[end : self._starts[last]],
        )
        if before.strip() or after.strip().startswith(b";"):
            return self.replaced([statement], "pass")
        while first and self._lines[first - 1].lstrip().startswith((b"#", b"@")):
            first -= 1
        while first and last < len(self._lines) and not self._lines[last].strip():
            if self._lines[first - 1].strip():
                break
            last += 1
        return b"".join(self._lines[:first] + self._lines[last:]).decode()

    def _span(self, node: ast.expr | ast.stmt) -> tuple[int, int]:
        end = self._starts[(node.end_lineno or 0) - 1] + (node.end_col_offset or 0)
        return self._starts[node.lineno - 1] + node.col_offset, end


def _edits(text: _Text, function: ast.FunctionDef) -> Iterator[tuple[str, int, str]]:
    variables, totals = set(_stores(function)), set[str | None]()
    for statement in _statements(function):
        line, name = statement.lineno, _assigned_name(statement)
        if isinstance(statement, ast.Assign | ast.AugAssign | ast.Return) and statement.value:
            for term, edited in _terms(text, statement.value):
                # A running total is no term: its own terms are taken out where they are added.
                if getattr(term, "id", "") not in {name, *totals}:
                    yield f"term {_brief(term)}", line, edited
            if isinstance(getattr(statement.value, "op", None), _SUMS):
                totals.add(name)
        if isinstance(statement, ast.Assign | ast.Return) and (
            name or isinstance(statement, ast.Return)
        ):
            inputs = _inputs(statement.value, variables)
            label = f"step {_brief(statement)}"
            if name in inputs:
                yield label, line, text.without(statement)
            elif inputs and statement.value and not isinstance(statement.value, ast.Tuple):
                yield label, line, text.replaced([statement.value], inputs[0])
        elif not isinstance(statement, ast.Import | ast.ImportFrom | ast.FunctionDef):
            yield f"step {_brief(statement)}", line, text.without(statement)


def _terms(text: _Text, value: ast.expr) -> Iterator[tuple[ast.expr, str]]:
    """Each term of a sum, or else each factor of a product, and the source without it."""
    kinds = _SUMS if isinstance(getattr(value, "op", None), _SUMS) else _PRODUCTS
    found = []
    while isinstance(value, ast.BinOp) and isinstance(value.op, kinds):
        found.append((value.right, value, "", value.left))
        innermost = not isinstance(getattr(value.left, "op", None), kinds)
        if innermost and not isinstance(value.op, ast.Div):
            found.append((value.left, value, "-" * isinstance(value.op, ast.Sub), value.right))
        value = value.left
    for term, whole, sign, kept in reversed(found):
        if not isinstance(getattr(term, "operand", term), ast.Constant):
            bare = text.replaced([whole], sign + text.of(kept))
            bracketed = text.replaced([whole], f"{sign}({text.of(kept)})")
            yield term, bare if _alike(bare, bracketed) else bracketed


def _alike(first: str, second: str) -> bool:
    try:
        return ast.dump(parse(first)) == ast.dump(parse(second))
    except ProgramError:
        return False


def _tidied(source: str, functions: Sequence[str]) -> str:
    while (shorter := _tidied_once(_Text(source), functions)) is not None:
        source = shorter
    return source.strip() + "\n"


def _tidied_once(text: _Text, functions: Sequence[str]) -> str | None:
    """The source less one unused or renaming statement, if there is one."""
    used = {node.id for node in _loads(text.module)} | {*functions, "*", "annotations"}
    for statement in text.module.body:
        if (defined := _defined_names(statement)) and used.isdisjoint(defined):
            return text.without(statement)
    for function in text.functions():
        stores, loads = _stores(function), _loads(function)
        for statement in function.body:
            if not (name := _assigned_name(statement)):
                continue
            updates = [
                s for s in _statements(function) if _assigned_name(s) == name or _adds_to(s, name)
            ]
            own = {id(node) for update in updates for node in _loads(update)}
            uses = [node for node in loads if node.id == name]
            if all(id(node) in own for node in uses):
                return text.without(updates[-1])
            original = getattr(getattr(statement, "value", None), "id", None)
            if original and original != name and stores[name] == stores[original] == 1:
                return text.replaced(uses, original)
    return None


def _adds_to(statement: ast.stmt, name: str) -> bool:
    return isinstance(statement, ast.AugAssign) and getattr(statement.target, "id", None) == name


def _statements(node: ast.AST) -> Iterator[ast.stmt]:
    for block in _BLOCKS:
        for statement in getattr(node, block, ()):
            yield statement
            yield from _statements(statement)


def _assigned_name(statement: ast.stmt) -> str | None:
    match statement:
        case ast.Assign(targets=[ast.Name(id=name)]):
            return name
    return None


def _defined_names(statement: ast.stmt) -> list[str]:
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return [(alias.asname or alias.name).partition(".")[0] for alias in statement.names]
    name = statement.name if isinstance(statement, ast.FunctionDef) else _assigned_name(statement)
    return [name] if name else []


def _stores(function: ast.FunctionDef) -> Counter[str]:
    nodes = list(ast.walk(function))
    names = [n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]
    return Counter([*names, *(node.arg for node in nodes if isinstance(node, ast.arg))])


def _loads(node: ast.AST) -> list[ast.Name]:
    return [n for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)]


def _inputs(value: ast.expr | None, variables: set[str]) -> list[str]:
    """The variables that `value` is made from, in order. A table that is looked up in is none."""
    if value is None or isinstance(value, ast.Name):
        return []
    tables = {
        id(node.value)
        for node in ast.walk(value)
        if isinstance(node, ast.Subscript)
        and isinstance(node.slice, ast.Constant | ast.JoinedStr | ast.BinOp)
    }
    found = [node for node in _loads(value) if node.id in variables and id(node) not in tables]
    return [node.id for node in sorted(found, key=lambda node: (node.lineno, node.col_offset))]


def _brief(node: ast.AST) -> str:
    line = ast.unparse(node).partition("\n")[0]
    return line if len(line) <= _LABEL_CHARACTERS else line[: _LABEL_CHARACTERS - 3] + "..."
