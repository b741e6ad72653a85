"""A run's settings as components, all checked before any work."""

from collections.abc import Mapping
from typing import Any, Self

import attrs

from chirpsmith import config, protocols, registry
from chirpsmith.discovery.sandbox import SandboxSettings
from chirpsmith.discovery.settings import BudgetSettings, DataSettings, EngineSettings
from chirpsmith.discovery.tasks import Task
from chirpsmith.errors import SettingsError

Sections = Mapping[str, Mapping[str, Any]]

DEFAULT_PROBLEM = "ranking"
MODEL_SECTIONS = ("llm", "reflector")
_ADDRESS = ("name", "base_url")


@attrs.frozen
class Plan:
    names: Mapping[str, str]
    """The plugin chosen in each section."""
    problem: protocols.Problem
    task: Task
    strategy: protocols.SearchStrategy
    proposer: protocols.Proposer
    metric: protocols.FitnessMetric[Any, Any]
    backends: Mapping[str, protocols.LLMBackend]
    """By role."""
    budget: BudgetSettings
    data: DataSettings
    engine: EngineSettings
    sandbox: SandboxSettings

    @classmethod
    def from_sections(cls, sections: Sections) -> Self:
        names, backends = backends_of(sections)
        parts = {}
        sections = {**sections, "problem": _with_inherited(sections)}

        def choose(kind: str, default: str) -> Any:
            names[kind], parts[kind] = registry.choose(kind, sections[kind], default)
            return parts[kind]

        task = choose("problem", DEFAULT_PROBLEM).task()
        choose("strategy", "evo-mcts")
        choose("metric", task.metric)
        if choose("proposer", "llm" if backends else "symbolic").uses_model != bool(backends):
            need = "uses no model, but one is named" if backends else "needs --llm BACKEND:MODEL"
            raise SettingsError(f"The {names['proposer']} proposer {need}.")
        return cls(
            names=names,
            task=task,
            backends=backends,
            budget=config.build(
                BudgetSettings, {"evaluations": task.evaluations, **sections["budget"]}, "budget"
            ),
            data=config.build(DataSettings, sections["data"], "data"),
            engine=config.build(EngineSettings, sections["engine"], "engine"),
            sandbox=config.build(SandboxSettings, sections["sandbox"], "sandbox"),
            **parts,
        )

    def settings(self, *, free: bool, models: bool = True) -> dict[str, Any]:
        """By dotted name. Without the `free` ones, they are what a resumed run must keep."""
        kinds = ["problem", "strategy", "proposer", "metric", "data", "engine"]
        parts = {kind: getattr(self, kind) for kind in kinds + ["budget", "sandbox"] * free}
        if self.backends and models:
            parts |= {"llm": self.backends["generator"], "reflector": self.backends["reflector"]}
        return {f"{section}.name": name for section, name in self.names.items()} | {
            f"{section}.{key}": value
            for section, part in parts.items()
            for key, value in config.unstructure(part, free=free).items()
        }

    def provenance(self, models: list[str]) -> dict[str, Any]:
        """What made a result."""
        names = {kind: self.names[kind] for kind in ("problem", "strategy", "proposer", "metric")}
        return {**names, "models": models, "seed": self.engine.seed}


def _with_inherited(sections: Sections) -> dict[str, Any]:
    """The problem's settings. One with `inherits` in its metadata starts from that section."""
    own = sections["problem"]
    cls = registry.plugin_class("problem", str(own.get("name", DEFAULT_PROBLEM)))
    inherited = {
        name: sections.get(field.metadata.get("inherits", "")) or None
        for name, field in config.settings_fields(cls).items()
    }
    return config.merge(inherited, own) if any(inherited.values()) else dict(own)


def backend_section(text: str | None) -> dict[str, str]:
    """The settings that `BACKEND[:MODEL]` stands for. MODEL fills the backend's first setting."""
    if text is None:
        return {}
    name, _, argument = text.partition(":")
    first = next(iter(config.settings_fields(registry.plugin_class("llm", name))), "model")
    return {"name": name, first: argument} if argument else {"name": name}


def backends_of(sections: Sections) -> tuple[dict[str, str], dict[str, protocols.LLMBackend]]:
    """The backends' names by section, and the backends by role."""
    generator, reflector = sections["llm"], sections["reflector"]
    if not generator and not reflector:
        return {}, {}
    if "name" not in generator:
        raise SettingsError("A model has settings but no backend: pass --llm BACKEND:MODEL.")
    # Another server inherits nothing, least of all the name of a key.
    same_server = all(reflector.get(k, generator.get(k)) == generator.get(k) for k in _ADDRESS)
    reflector = config.merge(generator if same_server else {"name": generator["name"]}, reflector)
    names, backends = {}, {}
    for role, section, values in (
        ("generator", "llm", generator),
        ("reflector", "reflector", reflector),
    ):
        names[section], backends[role] = registry.choose("llm", values, default="")
    return names, backends
