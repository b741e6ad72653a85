"""Settings: a TOML file and overrides become frozen attrs classes, through cattrs."""

import math
import re
import tomllib
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin

import attrs
import cattrs

from chirpsmith.errors import SettingsError, unknown_name
from chirpsmith.files import PathLike, read_text

T = TypeVar("T")
Settings = Mapping[str, Any]
"""Sections of settings, nested (`{"data": {"seed": 1}}`) or dotted (`{"data.seed": 1}`)."""
Validator = Callable[[Any, Any, Any], None]

_LISTED_CHANGES = 6
_SECRET = re.compile(r"(?i)\bsk-\S+|(?<=key)\W*[=:].*")
SECTIONS = frozenset(
    {"budget", "data", "engine", "fetch", "llm", "metric", "pipeline", "problem", "proposer"}
    | {"reflector", "sandbox", "scoring", "simulation", "strain", "strategy", "waveform"}
    | {"candidates", "training"}
)
"""The core's own. A plugin adds one with an entry point in `chirpsmith.sections`."""


@cache
def known_sections() -> frozenset[str]:
    return SECTIONS | entry_points(group="chirpsmith.sections").names


def doc(text: str, *, free: bool = False) -> dict[str, Any]:
    """Metadata for `attrs.field`: what a setting means.

    A `free` setting cannot change a run's results, so it may differ when the run is resumed.
    """
    return {"help": text, "free": free}


def within(low: float, high: float = math.inf) -> Validator:
    """A validator for an optional number from `low` to `high`, both included."""

    def check(_: Any, field: Any, value: float | None) -> None:
        if value is not None and not low <= value <= high:
            bounds = f"from {low:.12g} to {high:.12g}" if high < math.inf else f"at least {low:g}"
            raise ValueError(f"{field.name} must be {bounds}, not {value:.12g}")

    return check


def read_settings(file: PathLike | None = None, overrides: Iterable[str] = ()) -> dict[str, Any]:
    """Nested settings from a TOML file, then from `section.key=value` overrides."""
    return merge(read_toml(file) if file else {}, *map(_parse_override, overrides))


def read_toml(file: PathLike) -> dict[str, Any]:
    text = read_text(Path(file))
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        # Quoted, the line shows what an editor hides: a curly quote, or a no-break space.
        place = re.search(r"at line (\d+)", str(error))
        line = _SECRET.sub(" [hidden]", text.split("\n")[int(place[1]) - 1])[:80] if place else ""
        raise SettingsError(f"{file} is not valid TOML: {error}{line and f': {line!r}'}") from None


def _parse_override(text: str) -> dict[str, Any]:
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals or "." not in key:
        raise SettingsError(f"--set takes section.key=value, not {text!r}.")
    try:
        parsed = tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return {key: value}
    # Bare words stay text until their type is known: a folder may be called 2027-01-02.
    return {key: parsed if value[0] in "\"'[{" else value}


def merge(*layers: Settings | None) -> dict[str, Any]:
    """Nest dotted keys and lay each mapping over the ones before it. None means not given."""
    merged: dict[str, Any] = {}
    for layer in layers:
        for dotted, value in (layer or {}).items():
            key, dot, rest = dotted.partition(".")
            if value is None:
                continue
            if dot:
                value = {rest: value}
            if isinstance(value, Mapping):
                below = merged.get(key)
                value = merge(below if isinstance(below, Mapping) else None, value)
            merged[key] = value
    return merged


def flattened(nested: Settings, prefix: str = "") -> dict[str, Any]:
    """With dotted keys, which `merge` nests again."""
    flat: dict[str, Any] = {}
    for key, value in nested.items():
        inner = isinstance(value, Mapping)
        flat |= flattened(value, f"{prefix}{key}.") if inner else {prefix + key: value}
    return flat


def differences(stored: Settings, current: Settings, show: Callable[[Any], str] = str) -> str:
    """How two flat mappings differ, in words; empty if they do not."""
    changes = [
        f"{name} was {show(stored.get(name, 'absent'))} and is {show(current.get(name, 'absent'))}"
        for name in {**stored, **current}
        if stored.get(name) != current.get(name)
    ]
    more = len(changes) - _LISTED_CHANGES
    return "; ".join(changes[:_LISTED_CHANGES] + [f"and {more} more"] * (more > 0))


def sections(*layers: Settings | None) -> dict[str, dict[str, Any]]:
    """Merge `layers` into every known section, refusing any other."""
    merged, known = merge(*layers), known_sections()
    for name, values in merged.items():
        if name not in known:
            raise unknown_name("section of settings", name, known)
        if not isinstance(values, Mapping):
            raise SettingsError(f"{name!r} is a section: write {name}.name or another key in it.")
    return {name: merged.get(name, {}) for name in known}


def settings_fields(cls: type) -> dict[str, "attrs.Attribute[Any]"]:
    """The fields of an attrs class that a user may set."""
    return {field.name: field for field in attrs.fields(attrs.resolve_types(cls)) if field.init}


def build(cls: type[T], values: Mapping[str, Any], section: str) -> T:
    """An instance of the attrs class `cls`; errors name the setting as `section.key`."""
    fields = settings_fields(cls)
    arguments = {}
    for key, value in values.items():
        if key not in fields:
            raise unknown_name("setting", f"{section}.{key}", (f"{section}.{k}" for k in fields))
        arguments[key] = _structure(value, fields[key].type, f"{section}.{key}")
    for key, field in fields.items():
        if field.default is attrs.NOTHING and key not in arguments:
            raise SettingsError(f"{section}.{key} must be set. {field.metadata.get('help', '')}")
    try:
        return cls(**arguments)
    except ValueError as error:
        reason = str(error.args[0])
        joint = "." if reason.split()[0] in fields else ": "
        raise SettingsError(f"{section}{joint}{reason}.") from error


def _structure(value: Any, kind: Any, name: str) -> Any:
    if get_origin(kind) in (Union, UnionType) and NoneType in get_args(kind):
        # "none" is also a value of text settings, such as a reasoning effort.
        if value in (None, "") or (value == "none" and str not in get_args(kind)):
            return None
        if len(get_args(kind)) == 2:
            (kind,) = set(get_args(kind)) - {NoneType}
    if attrs.has(kind) and isinstance(value, Mapping):
        return build(kind, value, name)
    if isinstance(kind, type) and attrs.has(kind) and isinstance(value, kind):
        return value
    if get_origin(kind) is Literal:
        choices = {str(choice): choice for choice in get_args(kind)}
        if str(value) not in choices:
            raise unknown_name(f"value for {name}:", str(value), choices)
        return choices[str(value)]
    if get_origin(kind) in (tuple, list) and not isinstance(value, list | tuple):
        value = [part.strip() for part in value.split(",")] if isinstance(value, str) else [value]
    try:
        return _converter.structure(value, kind)
    except (ValueError, TypeError, AttributeError, OverflowError, RuntimeError) as error:
        raise SettingsError(f"{name} must be {type_name(kind)}, not {value!r}.") from error


def type_name(kind: Any) -> str:
    """A setting's type in a user's words."""
    origin, parts = get_origin(kind), [p for p in get_args(kind) if p not in (NoneType, ...)]
    if origin is Literal:
        return " or ".join(map(str, parts))
    if origin in (Union, UnionType):
        return " or ".join(map(type_name, parts))
    if origin in (tuple, list):
        return f"a list, each {type_name(parts[0])}"
    plain = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}
    return (plain | {Path: "a path"}).get(kind, "a table")


def describe(cls: type, prefix: str = "") -> list[dict[str, Any]]:
    """The name, type, default and meaning of each setting of `cls`, nested ones included."""
    rows = []
    for name, field in settings_fields(cls).items():
        if isinstance(field.type, type) and attrs.has(field.type):
            rows += describe(field.type, f"{prefix}{name}.")
            continue
        default: Any = field.default
        required = default is attrs.NOTHING
        if hasattr(default, "factory"):
            default = None if default.takes_self else default.factory()
        rows.append(
            {
                "name": prefix + name,
                "type": type_name(field.type),
                "required": required,
                "default": None if required else _converter.unstructure(default),
                "help": field.metadata.get("help", ""),
            }
        )
    return rows


def unstructure(component: Any, *, free: bool = True) -> dict[str, Any]:
    """A component's settings as JSON values; without the free ones if `free` is false."""
    return {
        name: _converter.unstructure(getattr(component, name))
        for name, field in settings_fields(type(component)).items()
        if free or not field.metadata.get("free")
    }


def _number(value: Any, _: Any = None) -> float:
    if isinstance(value, bool) or not math.isfinite(float(value)):
        raise ValueError(value)
    return float(value)


def _whole_number(value: Any, _: Any) -> int:
    if not _number(value).is_integer():
        raise ValueError(value)
    return int(value) if str(value).isdecimal() else int(float(value))


def _text(value: Any, _: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise TypeError(value)
    return str(value)


# cattrs's own hooks would read 2.5 as 2 and "false" as True.
_converter = cattrs.Converter(
    detailed_validation=False, unstruct_collection_overrides={tuple: list}
)
_converter.register_structure_hook(float, _number)
_converter.register_structure_hook(int, _whole_number)
_converter.register_structure_hook(str, _text)
_converter.register_structure_hook(bool, lambda value, _: attrs.converters.to_bool(value))
_converter.register_structure_hook(Path, lambda value, _: Path(value).expanduser().resolve())
_converter.register_unstructure_hook(tuple, lambda items: list(map(_converter.unstructure, items)))
