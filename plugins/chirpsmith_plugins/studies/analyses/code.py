"""What can be read from a program's syntax tree, whatever its layout, comments and names."""

import ast
import math
import zlib
from collections import Counter

import numpy as np
from numpy.typing import NDArray

from chirpsmith.discovery.programs import normalised, parse

DIMENSIONS = 1024
_CONSTRUCTS = {ast.For: "a loop", ast.While: "a loop", ast.If: "a branch", ast.IfExp: "a branch"}
_TAGGED = frozenset({ast.Call, ast.Subscript, *_CONSTRUCTS})
_PLUMBING = frozenset(
    {"array", "asarray", "astype", "dict", "float", "int", "len", "list", "range", "tuple", "zip"}
)


def plain(source: str) -> str:
    """Without comments, docstrings, layout or the names of variables."""
    return ast.unparse(normalised(parse(source)))


def vector(source: str) -> NDArray[np.float64]:
    """Of unit length: hashed counts of each node of the tree, and of it with its children."""
    counts = Counter[str]()
    stack: list[tuple[ast.AST, str]] = [(normalised(parse(source)), "")]
    while stack:
        node, word = stack.pop()
        counts[word] += 1
        if not isinstance(node, ast.Name | ast.Constant):
            below = ast.iter_child_nodes(node)
            children = [(c, _word(c)) for c in below if not isinstance(c, ast.expr_context)]
            counts[f"{word}({','.join(child for _, child in children)})"] += bool(children)
            stack += children
    found = np.zeros(DIMENSIONS)
    for feature, count in counts.items():
        found[zlib.crc32(feature.encode(errors="replace")) % DIMENSIONS] += math.log1p(count)
    return found / np.linalg.norm(found)


def tags(source: str) -> set[str]:
    """The functions that it calls, the fields that it looks up, and its loops and branches."""
    module = parse(source)
    own = {node.name for node in module.body if isinstance(node, ast.FunctionDef)}
    return {_tag(node, own) for node in ast.walk(module) if type(node) in _TAGGED} - {""}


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
