"""Which plugins there are. This imports none of them, and no library for settings."""

from collections.abc import Mapping
from functools import cache
from importlib.metadata import EntryPoint, EntryPoints, entry_points

from chirpsmith import hooks, protocols
from chirpsmith.errors import unknown_name

KINDS: Mapping[str, tuple[str, type]] = {
    "pipeline": ("chirpsmith.pipelines", protocols.DetectorPipeline),
    "waveform": ("chirpsmith.waveforms", protocols.WaveformGenerator),
    "llm": ("chirpsmith.llms", protocols.LLMBackend),
    "strategy": ("chirpsmith.strategies", protocols.SearchStrategy),
    "metric": ("chirpsmith.metrics", protocols.FitnessMetric),
    "problem": ("chirpsmith.problems", protocols.Problem),
    "proposer": ("chirpsmith.proposers", protocols.Proposer),
}
"""Each kind's entry-point group and protocol."""


def plugins() -> dict[str, list[str]]:
    """The names of the available plugins, by kind."""
    return {kind: sorted(offered(kind)) for kind in KINDS}


@cache
def _installed() -> EntryPoints:
    found = (entry for group, _ in KINDS.values() for entry in entry_points(group=group))
    # Once Dask has imported the importlib_metadata backport, they come as that library's class.
    return EntryPoints(EntryPoint(entry.name, entry.value, entry.group) for entry in found)


def offered(kind: str) -> dict[str, list[EntryPoint | type]]:
    """Each name of this `kind`, with what claims it."""
    if kind not in KINDS:
        raise unknown_name("kind of plugin", kind, KINDS)
    offers: dict[str, list[EntryPoint | type]] = {}
    for entry in _installed().select(group=KINDS[kind][0]):
        offers.setdefault(entry.name, []).append(entry)
    # The latest registration wins, so that a notebook cell can be run again.
    for components in reversed(hooks.manager.hook.chirpsmith_components()):
        offers |= {name: [cls] for its_kind, name, cls in components if its_kind == kind}
    return offers
