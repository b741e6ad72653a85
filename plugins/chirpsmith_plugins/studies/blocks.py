"""What a report is made of. Every string is shown as text, never read as HTML.

A listener adds sections through the hook `chirpsmith_report_sections(subject)`.
"""

import base64
import io
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import attrs

from chirpsmith.cli.display import with_error

if TYPE_CHECKING:
    import matplotlib.figure


@attrs.frozen
class Headline:
    text: str


@attrs.frozen
class Code:
    source: str


@attrs.frozen
class Link:
    """A cell that leads to a relative `target`; `#candidate-N` opens that one in the tree."""

    text: str
    target: str

    @classmethod
    def to_candidate(cls, number: int) -> Self:
        return cls(str(number), f"#candidate-{number}")

    def __str__(self) -> str:
        return self.text


@attrs.frozen
class Table:
    headings: Sequence[str]
    rows: Sequence[Sequence[object]]
    code_columns: Sequence[int] = ()


@attrs.frozen
class Figure:
    svg_base64: str = attrs.field(repr=False)
    caption: str

    @classmethod
    def of(cls, figure: "matplotlib.figure.Figure", caption: str) -> Self:
        buffer = io.BytesIO()
        figure.savefig(buffer, format="svg", dpi=200, metadata={"Date": None})
        return cls(base64.b64encode(buffer.getvalue()).decode(), caption)


@attrs.frozen
class Explorer:
    """The clickable tree. `sections.tree` makes it."""

    layout: Mapping[str, Any]
    packs: Sequence[str]


Block = str | Headline | Code | Table | Figure | Explorer


@attrs.frozen
class Section:
    title: str
    blocks: Sequence[Block]


def measured(value: float | None, error: float | None) -> str:
    return with_error(value, error).replace("+/-", "±")
