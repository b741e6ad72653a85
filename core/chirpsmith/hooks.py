"""Events with many listeners, and components registered from a running program."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from importlib.metadata import entry_points
from typing import TYPE_CHECKING, Any

import pluggy

from chirpsmith.errors import PluginError

if TYPE_CHECKING:
    from pathlib import Path

    from chirpsmith.discovery.records import Result, Standing
    from chirpsmith.gw.features import Feature

hookimpl = pluggy.HookimplMarker("chirpsmith")
_hookspec = pluggy.HookspecMarker("chirpsmith")


class Hooks:
    """What a listener may implement, each marked with `@hookimpl`."""

    @_hookspec
    def chirpsmith_components(self) -> Iterable[tuple[str, str, type]]:
        """Offer components as (kind, name, class), with no package to install."""
        raise NotImplementedError

    @_hookspec
    def chirpsmith_trigger_features(self) -> Iterable[Feature]:
        """Further features of the matched filter's coincidences, for a statistic to use."""
        raise NotImplementedError

    @_hookspec
    def chirpsmith_progress(self, task: str, done: int, total: int) -> None:
        """`done` of the `total` parts of a long task have finished."""

    @_hookspec
    def chirpsmith_notice(self, message: str) -> None:
        """Something that the user should know and that does not stop the work."""

    @_hookspec
    def chirpsmith_result(self, result: Result, standing: Standing) -> None:
        """A discovery run has a new result. Results come in order, replayed ones included."""

    @_hookspec
    def chirpsmith_run_finished(
        self, folder: Path, sections: Mapping[str, Mapping[str, Any]]
    ) -> None:
        """`discover`, called with these settings, has written its results to `folder`."""

    @_hookspec
    def chirpsmith_report_sections(self, subject: Any) -> Iterable[Any]:
        """Sections for the report of `subject.run`. See `chirpsmith_plugins.studies.blocks`."""
        raise NotImplementedError


manager = pluggy.PluginManager("chirpsmith")
manager.add_hookspecs(Hooks)


def register(listener: object) -> None:
    """Add a listener. A misspelt hook or argument is refused."""
    try:
        manager.register(listener)
        manager.check_pending()
    except pluggy.PluginValidationError as error:
        manager.unregister(listener)
        raise PluginError(str(error)) from error


@contextmanager
def listening(listener: object) -> Iterator[None]:
    """Register `listener` for the length of a block."""
    register(listener)
    try:
        yield
    finally:
        manager.unregister(listener)


@cache
def events() -> Any:
    """The hooks to call, with the listeners of the `chirpsmith.hooks` entry points loaded."""
    for entry in entry_points(group="chirpsmith.hooks"):
        try:
            register(entry.load())
        except Exception as error:
            logging.getLogger("chirpsmith").warning("Listener %s is broken: %s", entry.name, error)
    return manager.hook


def notice(message: str) -> None:
    events().chirpsmith_notice(message=message)


def progress(task: str, done: int, total: int) -> None:
    events().chirpsmith_progress(task=task, done=done, total=total)
