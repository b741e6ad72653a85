"""The `program` pipeline."""

import os
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from attrs import field, frozen
from numpy.typing import NDArray

from chirpsmith import config, registry
from chirpsmith.config import doc
from chirpsmith.discovery.programs import entry_function, parse
from chirpsmith.discovery.sandbox import Sandbox, SandboxSettings
from chirpsmith.discovery.tasks import Arrays
from chirpsmith.errors import DataError, ProgramError, SettingsError
from chirpsmith.files import read_text
from chirpsmith.gw import programs, rankers
from chirpsmith.gw.coincidences import Features
from chirpsmith.gw.programs import ProgramInput
from chirpsmith.gw.strain import Chunking, Segment
from chirpsmith.gw.triggers import Analysis, Triggers
from chirpsmith.protocols import FeatureSource
from chirpsmith_plugins import TOOLKIT


@frozen
class _Code:
    """A program's source, and how to call it in a sandbox."""

    path: Path
    source: str = field(repr=False)
    functions: Sequence[str]
    driver: str
    preload: tuple[str, ...]
    limits: SandboxSettings
    model_free: bool

    def warm_up(self) -> Sandbox:
        return _sandbox(self.driver, self.preload, self.limits, os.getpid())

    def call(self, inputs: Arrays, data: str) -> Arrays:
        sandbox = self.warm_up()
        if not self.model_free:
            sandbox.require_confinement()
        try:
            return sandbox.call(self.source, self.functions, inputs)
        except ProgramError as error:
            raise type(error)(f"{self.path} failed on {data}:\n{error}") from error


@cache
def _sandbox(driver: str, preload: tuple[str, ...], limits: SandboxSettings, pid: int) -> Sandbox:
    """One warm server for each process. It ends when the process does."""
    return Sandbox(driver, preload, limits)


@frozen
class Program:
    """A Python file, run in the sandbox. `--pipeline FILE.py` selects it.

    It defines `pipeline(strain_h1, strain_l1, times)`, or `rank(f)` to rank a matched-filter
    search. A `best.py` says in its header what it takes; a `pipeline` with no header gets raw
    strain at 2048 Hz, as in the Evo-MCTS paper.
    """

    path: Path = field(metadata=doc("The program file."))
    sandbox: SandboxSettings = SandboxSettings()
    search: dict[str, Any] = field(
        factory=dict, metadata=doc("For a `rank` program: settings of the search that it ranks.")
    )
    _code: _Code = field(init=False)
    _feed: Any = field(init=False)
    """What turns strain into the program's input: a `ProgramInput` or a `FeatureSource`."""
    _needs: Sequence[str] = field(init=False)
    """The features that its header says it uses."""

    def __attrs_post_init__(self) -> None:
        source = read_text(self.path)
        header = programs.read_header(source, str(self.path))
        try:
            function = entry_function(parse(source), (*programs.FUNCTIONS, *rankers.FUNCTIONS))
        except ProgramError as error:
            raise ProgramError(f"{self.path}: {error}") from error
        ranks = function.name in rankers.FUNCTIONS or header.get("problem") == "ranking"
        kind, preload = (rankers, ()) if ranks else (programs, TOOLKIT)
        trusted = header.get("proposer") == "symbolic"
        code = _Code(self.path, source, kind.FUNCTIONS, kind.DRIVER, preload, self.sandbox, trusted)
        object.__setattr__(self, "_code", code)
        object.__setattr__(self, "_needs", header.get("features", ()))
        object.__setattr__(self, "_feed", self._ranked(header) if ranks else self._input(header))

    @property
    def chunking(self) -> Chunking:
        return self._feed.chunking

    def analyse(self, segment: Segment) -> Analysis:
        self._code.warm_up()
        data = f"the data from GPS {segment.start}"
        if isinstance(self._feed, ProgramInput):
            prepared = self._feed.prepare(segment)
            inputs = programs.call_inputs(prepared.strain, prepared.rate, np.random.default_rng())
            outputs = self._code.call(inputs, data)
            return Analysis(programs.triggers_from(outputs, prepared.start), prepared.gates)
        found = self._feed.coincidences(segment)
        return found.ranked(self.rank(found.features, data))

    def rank(self, features: Features, data: str = "stored triggers") -> NDArray[np.float64]:
        if isinstance(self._feed, ProgramInput):
            raise SettingsError(f"{self.path} is a whole pipeline, and defines no rank(f).")
        if lacking := sorted(set(self._needs) - set(features)):
            raise DataError(
                f"{self.path} needs features that this search lacks: {', '.join(lacking)}. They "
                "came from a chirpsmith_trigger_features hook, or from PyCBC's triggers."
            )
        stat = np.empty(len(next(iter(features.values()))))
        # Shuffled, as in discovery, so that a row's place says nothing about its slide.
        order = np.random.default_rng(0).permutation(len(stat))
        for first in range(0, len(stat), rankers.ROWS_PER_CALL):
            rows = order[first : first + rankers.ROWS_PER_CALL]
            table = {name: column[rows] for name, column in features.items()}
            stat[rows] = rankers.stat_from(self._code.call(table, data), len(rows))
        return stat

    def plot(self, segment: Segment, event: Triggers, path: Path) -> None:
        if not hasattr(self._feed, "plot"):
            raise SettingsError(f"{self.path} has no template to plot.")
        self._feed.plot(segment, event, path)

    def _input(self, header: Mapping[str, Any]) -> ProgramInput:
        if self.search:
            raise SettingsError(f"{self.path} takes no setting {min(self.search)!r}.")
        stated = {key: header[key] for key in ("input", "conditioning") if key in header}
        return config.build(ProgramInput, {"input": "raw"} | stated, str(self.path))

    def _ranked(self, header: Mapping[str, Any]) -> FeatureSource:
        section = config.merge(header.get("pipeline"), self.search)
        name = section.get("name")
        # A file may name only a search, never another program to be run.
        feed = (
            None if name == "program" else registry.choose("pipeline", section, "matched-filter")[1]
        )
        if not isinstance(feed, FeatureSource):
            raise DataError(f"{self.path} names the {name} pipeline, which offers no features.")
        return feed
