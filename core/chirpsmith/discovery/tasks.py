"""How a problem describes itself to the engine and the proposers."""

from collections.abc import Mapping
from typing import Any

import attrs
from numpy.typing import NDArray

SPLITS = ("train", "validation", "test")

Arrays = Mapping[str, NDArray[Any]]
"""Named numeric arrays: all that crosses the sandbox's wall."""


@attrs.frozen
class Term:
    """An expression that a program may use, such as `smooth($track, seconds=0.1)`.

    Each `$kind` is a hole for a value of that kind, and the term gives a value of `kind`.
    `name` is the variable that holds the value, and `meaning` the comment above it.
    """

    kind: str
    template: str
    name: str
    meaning: str


@attrs.frozen
class Vocabulary:
    """The building blocks of a search that uses no language model."""

    arguments: Mapping[str, str] = attrs.field(factory=dict)
    """The kind of each of the function's arguments."""
    terms: tuple[Term, ...] = ()
    module: str = ""
    """Where the functions that terms call by a bare name come from. `np` is NumPy."""


@attrs.frozen
class Task:
    """The function to write."""

    functions: tuple[str, ...]
    """The names that it may have; the first is the one asked for."""
    description: str
    """What it is for and how it is scored, for the model."""
    interface: str
    """Its arguments, its result and what it may import, for the model."""
    seed: str
    driver: str
    """`module:name` of the `driver(function, inputs) -> outputs` that runs in the sandbox."""
    metric: str
    """The metric to use unless the user names another."""
    evaluations: int = 100
    """The budget to use unless the user sets another."""
    preload: tuple[str, ...] = ()
    """Modules to import once, before any candidate runs."""
    baselines: Mapping[str, str] = attrs.field(factory=dict)
    """Programs, besides the seed, to compare the winner with."""
    knowledge: str = ""
    """Outside knowledge that a strategy may pass to the model."""
    vocabulary: Vocabulary = Vocabulary()
