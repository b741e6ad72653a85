"""Reading a candidate's source without running it."""

import ast
import hashlib
import warnings
from collections.abc import Sequence
from functools import lru_cache
from threading import Lock

from chirpsmith.errors import ProgramError

MAX_SOURCE_CHARACTERS = 200_000

# CPython's parser keeps its recursion count, and `warnings` its filters, across threads.
_parsing = Lock()


def parse(source: str) -> ast.Module:
    if len(source) > MAX_SOURCE_CHARACTERS:
        raise ProgramError(f"The program is longer than {MAX_SOURCE_CHARACTERS} characters.")
    try:
        with _parsing, warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except SyntaxError as error:
        line = (error.text or "").strip()
        raise ProgramError(f"SyntaxError on line {error.lineno}: {error.msg}: {line}") from error
    except (ValueError, RecursionError, MemoryError) as error:
        raise ProgramError(f"The program cannot be parsed: {error!r}") from error


def entry_function(module: ast.Module, names: Sequence[str]) -> ast.FunctionDef:
    """The definition of the first of `names` that the module has."""
    defined = {node.name: node for node in module.body if isinstance(node, ast.FunctionDef)}
    for name in names:
        if name in defined:
            return defined[name]
    raise ProgramError(f"The program defines no top-level function named {names[0]}.")


def fingerprint(source: str, names: Sequence[str]) -> str:
    """A hash that ignores layout, comments, docstrings and the names of variables.

    Raises `ProgramError` unless `source` parses and defines one of `names`.
    """
    return _fingerprint(source, tuple(names))


@lru_cache(maxsize=256)  # a parent's is asked for with each of its children
def _fingerprint(source: str, names: tuple[str, ...]) -> str:
    module = parse(source)
    entry_function(module, names)
    try:
        return hashlib.sha256(ast.dump(normalised(module)).encode()).hexdigest()
    except (RecursionError, ValueError) as error:
        raise ProgramError(f"The program cannot be parsed: {error!r}") from error


def normalised(module: ast.Module) -> ast.Module:
    """`module` itself, without docstrings, and with its variables renamed `_v0`, `_v1`, ..."""
    nodes = list(ast.walk(module))
    kept = {node.arg for node in nodes if isinstance(node, ast.arg)}
    kept |= {node.asname or node.name for node in nodes if isinstance(node, ast.alias)}
    variables = [node for node in nodes if isinstance(node, ast.Name) and node.id not in kept]
    assigned = dict.fromkeys(node.id for node in variables if isinstance(node.ctx, ast.Store))
    aliases = {name: f"_v{index}" for index, name in enumerate(assigned)}
    for variable in variables:
        variable.id = aliases.get(variable.id, variable.id)
    for node in nodes:
        if isinstance(node, ast.Module | ast.FunctionDef | ast.ClassDef) and (
            ast.get_docstring(node) is not None
        ):
            del node.body[0]
    return module
