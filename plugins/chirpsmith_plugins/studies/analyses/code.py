"""What can be read from a program's syntax tree, whatever its layout, comments and names."""

import ast
import math
import zlib
from collections import Counter
from collections.abc import Sequence
from typing import TypeVar

import attrs
import numpy as np
from numpy.typing import NDArray

from chirpsmith.discovery.programs import normalised, parse

T = TypeVar("T")

DIMENSIONS = 1024
_CONSTRUCTS = {ast.For: "a loop", ast.While: "a loop", ast.If: "a branch", ast.IfExp: "a branch"}
_PLUMBING = frozenset(
    {"array", "asarray", "astype", "dict", "float", "int", "len", "list", "range", "tuple", "zip"}
)


@attrs.frozen(eq=False)
class Reading:
    module: ast.Module = attrs.field(repr=False)
    vector: NDArray[np.float64] = attrs.field(repr=False)
    """Of unit length: hashed counts of each node of the tree, and of it with its children."""
    tags: frozenset[str]
    """The functions that it calls, the fields that it looks up, and its loops and branches."""


@attrs.frozen
class Readings:
    _by_source: dict[str, Reading] = attrs.field(factory=dict)

    def of(self, source: str) -> Reading:
        if source not in self._by_source:
            self._by_source[source] = _read(source)
        return self._by_source[source]


def spread(items: Sequence[T], most: int) -> list[T]:
    """At most `most` of `items`, evenly spaced."""
    rows = np.linspace(0, len(items) - 1, min(most, len(items))).round().astype(int)
    return [items[row] for row in rows]


def _read(source: str) -> Reading:
    module = normalised(parse(source))
    own = {node.name for node in module.body if isinstance(node, ast.FunctionDef)}
    counts, tags = Counter[str](), set()
    stack: list[tuple[ast.AST, str]] = [(module, "")]
    while stack:
        node, word = stack.pop()
        below = ast.iter_child_nodes(node)
        children = [(c, _word(c)) for c in below if not isinstance(c, ast.expr_context)]
        counts[word] += 1
        counts[f"{word}({','.join(child for _, child in children)})"] += bool(children)
        tags.add(_tag(node, own))
        stack += children
    vector = np.zeros(DIMENSIONS)
    for feature, count in counts.items():
        vector[zlib.crc32(feature.encode(errors="replace")) % DIMENSIONS] += math.log1p(count)
    return Reading(module, vector / np.linalg.norm(vector), frozenset(tags - {""}))


def _word(node: ast.AST) -> str:
    match node:
        case ast.Name(id=name):
            return "variable" if name.startswith("_v") else name
        case ast.Attribute(attr=name) | ast.keyword(arg=str(name)) | ast.Constant(str(name)):
            return name
    return type(node).__name__


def _tag(node: ast.AST, own: set[str]) -> str:
    match node:
        case ast.Call(func=ast.Attribute(attr=name) | ast.Name(id=name)):
            plain = name in _PLUMBING or name in own or name.startswith("_")
            return "" if plain else f"{name}()"
        case ast.Subscript(slice=ast.Constant(str(name))):
            return name
        case ast.Subscript(slice=ast.JoinedStr(values=parts)):
            fixed = [str(part.value) if isinstance(part, ast.Constant) else "*" for part in parts]
            return "".join(fixed) if any(part.strip("*_") for part in fixed) else ""
    return _CONSTRUCTS.get(type(node), "")
