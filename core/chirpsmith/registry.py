"""From names to components. Loading imports one plugin."""

import inspect
import os
import sys
from collections.abc import Mapping
from importlib.metadata import EntryPoint
from pathlib import Path
from typing import Any

import attrs

from chirpsmith import config
from chirpsmith.caching import code_key, file_key, package_key
from chirpsmith.errors import PluginError, unknown_name
from chirpsmith.offers import KINDS as KINDS
from chirpsmith.offers import offered
from chirpsmith.offers import plugins as plugins


def load(kind: str, name: str, /, **settings: Any) -> Any:
    """Build the component `name` of this `kind`, with its settings checked."""
    return config.build(plugin_class(kind, name), settings, kind)


def choose(kind: str, section: Mapping[str, Any], default: str) -> tuple[str, Any]:
    """The name and component that a section of settings asks for under its key `name`."""
    settings = dict(section)
    name = str(settings.pop("name", default))
    return name, load(kind, name, **settings)


def plugin_class(kind: str, name: str) -> type:
    """Import one plugin, and check it against its protocol."""
    offers = offered(kind)
    if name not in offers:
        raise unknown_name(kind, name, offers)
    offer, *rivals = offers[name]
    if rivals:
        homes = " and ".join(getattr(each, "value", str(each)) for each in offers[name])
        raise PluginError(f"Several {kind} plugins are named {name!r}: {homes}. Remove one.")
    return imported(f"{kind} plugin {name!r}", offer, KINDS[kind][1])


def imported(what: str, offer: EntryPoint | type, protocol: type) -> type:
    """The attrs class that `offer` names, which must have every member of `protocol`."""
    try:
        cls = offer if isinstance(offer, type) else offer.load()
    except Exception as error:
        raise PluginError(f"The {what} cannot be imported: {error!r}") from error
    if not (isinstance(cls, type) and attrs.has(cls)):
        raise PluginError(f"The {what} must be an attrs class.")
    if missing := [m for m in vars(protocol) if not m.startswith("_") and not hasattr(cls, m)]:
        raise PluginError(f"The {what} is no {protocol.__name__}: it lacks {', '.join(missing)}.")
    return cls


def class_key(cls: type) -> list[object]:
    """Part of a cache key that changes with the code of a plugin's package, or of its script."""
    module = sys.modules[cls.__module__]
    if hasattr(module, "__file__") and getattr(module, cls.__name__, None) is cls:
        code = package_key(cls) or code_key([inspect.getfile(module)])
        return [cls.__module__, cls.__name__, code]
    import cloudpickle

    return [cloudpickle.dumps(cls).hex()]  # a notebook's class, which has no file


def component_key(component: Any) -> list[object]:
    """`class_key`, with a component's settings and any files that they name."""
    settings = config.unstructure(component, free=False)
    return [class_key(type(component)), settings, file_key(_files_in(settings))]


def _files_in(value: Any) -> list[Path]:
    if isinstance(value, Mapping | list):
        parts = value.values() if isinstance(value, Mapping) else value
        return [path for part in parts for path in _files_in(part)]
    # Unlike Path's own test, this one takes text of any length.
    named = isinstance(value, str) and os.path.isfile(value)  # noqa: PTH113
    return [Path(value)] if named else []


def describe(name: str) -> list[dict[str, Any]]:
    """The kind, summary and settings of each plugin called `name` (or `kind:name`)."""
    only, _, name = name.rpartition(":")
    available = {only: list(offered(only))} if only else plugins()
    kinds = [kind for kind, names in available.items() if name in names]
    if not kinds:
        raise unknown_name("plugin", name, {n for names in available.values() for n in names})
    classes = {kind: plugin_class(kind, name) for kind in kinds}
    return [
        {
            "kind": kind,
            "name": name,
            "summary": inspect.cleandoc(cls.__doc__ or ""),
            "settings": config.describe(cls),
        }
        for kind, cls in classes.items()
    ]
