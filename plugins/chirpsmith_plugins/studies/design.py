"""A study file as a list of arms. Every setting is checked before any work."""

import hashlib
import itertools
import json
import math
import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import attrs

from chirpsmith import config
from chirpsmith.discovery.plan import MODEL_SECTIONS, Plan
from chirpsmith.errors import SettingsError, unknown_name
from chirpsmith.files import PathLike
from chirpsmith_plugins.studies.settings import ReportSettings, StudySettings
from chirpsmith_plugins.studies.study import run_name

MAX_RUNS = 10_000
# A study has a test score for the winner of every run, so no run need test further programs.
_DEFAULTS = {"engine.audit": 0}


@attrs.frozen
class Arm:
    label: str
    changes: Mapping[str, Any]
    """What it lays over the study's common settings."""

    @property
    def folder(self) -> str:
        words = re.sub(r"[^a-z0-9]+", "-", self.label.lower()).strip("-")[:60]
        if words == self.label:
            return words
        return f"{words or 'arm'}-{hashlib.sha256(self.label.encode()).hexdigest()[:6]}"


@attrs.frozen(slots=False)
class Design:
    arms: Sequence[Arm]
    seeds: int
    common: Mapping[str, Any]

    @classmethod
    def read(cls, study: PathLike | config.Settings, overrides: config.Settings | None) -> Self:
        written = dict(study) if isinstance(study, Mapping) else config.read_toml(study)
        # An arm's name may hold a dot, so the arms are kept out of the merge.
        named = _table(written.pop("arms", {}), "arms")
        common = config.merge(_DEFAULTS, written, overrides)
        known = {*config.known_sections(), "arms", "grid", "study"}
        if stray := common.keys() - known:
            raise unknown_name("section of a study", min(stray), known)
        grid = _axes(_table(common.pop("grid", {}), "grid"))
        seeds = config.build(StudySettings, _table(common.pop("study", {}), "study"), "study").seeds
        runs = max(len(named), 1) * math.prod(map(len, grid.values())) * seeds
        if runs > MAX_RUNS:
            raise SettingsError(f"The study has {runs} runs, and the limit is {MAX_RUNS}.")
        design = cls(_arms(named, grid), seeds, common)
        design._check()
        return design

    def sections(self, arm: Arm, seed: int) -> dict[str, dict[str, Any]]:
        """One run's settings. In a model's, `{run}` stands for the run's place under `runs/`."""
        sections = config.sections(self.common, arm.changes, {"engine.seed": seed})
        for name in MODEL_SECTIONS:
            for key, value in sections[name].items():
                if isinstance(value, str):
                    sections[name][key] = value.replace("{run}", run_name(arm.folder, seed))
        return sections

    def plan(self, arm: Arm, seed: int) -> Plan:
        try:
            return Plan.from_sections(self.sections(arm, seed))
        except SettingsError as error:
            raise SettingsError(f"In the arm {arm.label!r}: {error}") from error

    @cached_property
    def plans(self) -> list[Plan]:
        """One for each arm, to read settings from. A run needs its own: strategies hold state."""
        return [self.plan(arm, 0) for arm in self.arms]

    def _check(self) -> None:
        for changes in (self.common, *(arm.changes for arm in self.arms)):
            if "seed" in config.sections(changes)["engine"]:
                raise SettingsError("A study sets engine.seed itself. Set study.seeds instead.")
        config.build(ReportSettings, config.sections(self.common)["report"], "report")
        for arm in self.arms:
            if "budget" in arm.changes:
                raise SettingsError("Arms are compared at equal budgets: set [budget] for all.")
        plans = {arm.label: plan for arm, plan in zip(self.arms, self.plans, strict=True)}
        if len(plans) < len(self.arms):
            raise SettingsError("Two arms have the same name: a value in the grid is repeated.")
        seen: dict[str, str] = {}
        for label, plan in plans.items():
            first = seen.setdefault(json.dumps([plan.settings(free=True)], sort_keys=True), label)
            if first != label:
                raise SettingsError(f"The arms {first!r} and {label!r} have the same settings.")


def _table(value: Any, name: str) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise SettingsError(f"{name} must be a table, as in [{name}], not {value!r}.")
    return value


def _axes(table: Mapping[str, Any], prefix: str = "") -> dict[str, Sequence[Any]]:
    """The grid's lists, by dotted name."""
    axes: dict[str, Sequence[Any]] = {}
    for key, values in table.items():
        if isinstance(values, Mapping):
            axes |= _axes(values, f"{prefix}{key}.")
        elif isinstance(values, list | tuple) and values:
            axes[prefix + key] = values
        else:
            raise SettingsError(f"grid.{prefix}{key} must list values to try, not {values!r}.")
    return axes


def _arms(named: Mapping[str, Any], grid: Mapping[str, Sequence[Any]]) -> list[Arm]:
    if not named and not grid:
        raise SettingsError("A study needs [grid] or [arms]: something to compare.")
    arms = []
    for name, bundle in (named or {"": {}}).items():
        for values in itertools.product(*grid.values()):
            point = dict(zip(grid, values, strict=True))
            label = ", ".join(filter(None, [name, *itertools.starmap(_label, point.items())]))
            arms.append(Arm(label, config.merge(_table(bundle, f"arms.{name}"), point)))
    return arms


def _label(key: str, value: Any) -> str:
    if isinstance(value, Mapping):
        return " ".join(itertools.starmap(_label, value.items()))
    last = key.rpartition(".")[2]
    if isinstance(value, list | tuple):
        value = "+".join(map(str, value))
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return text if last in ("name", "model") else f"{last}={text}"
