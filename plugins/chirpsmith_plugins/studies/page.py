"""Sections as one HTML file that needs no network."""

import base64
import hashlib
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from pathlib import Path

import jinja2
import pygments
from markupsafe import Markup
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from chirpsmith.files import read_text, write_text
from chirpsmith_plugins.studies.blocks import Section

_ASSETS = Path(__file__).parent / "assets"


def write(path: Path, title: str, sections: Sequence[Section]) -> None:
    script = read_text(_ASSETS / "explorer.js")
    colours = HtmlFormatter().get_token_style_defs(".code")
    style = "\n".join([read_text(_ASSETS / "style.css"), *colours])
    text = _template().render(
        title=title,
        sections=sections,
        release=version("chirpsmith"),
        style=Markup(style),
        script=Markup(script),
        # The page's policy lets this script run, and no other.
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    write_text(path, text)


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_ASSETS),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    environment.filters["highlighted"] = _highlighted
    return environment.get_template("page.html")


def _highlighted(source: str) -> Markup:
    return Markup(pygments.highlight(source, PythonLexer(), HtmlFormatter(nowrap=True)))
