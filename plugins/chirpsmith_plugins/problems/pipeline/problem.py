"""The `pipeline` problem."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import attrs
from attrs import field, frozen

from chirpsmith import config
from chirpsmith.config import doc
from chirpsmith.discovery.settings import DataSettings
from chirpsmith.discovery.tasks import Task
from chirpsmith.gw import programs, spans
from chirpsmith.gw.programs import ProgramInput
from chirpsmith.gw.simulation.population import POPULATIONS
from chirpsmith.gw.simulation.settings import SimulationSettings
from chirpsmith.protocols import FitnessMetric, Split
from chirpsmith_plugins import TOOLKIT
from chirpsmith_plugins.problems.pipeline import briefing, splits, vocabulary
from chirpsmith_plugins.problems.strain_source import StrainProblem, announce

HOURS = {"quick": 16.0, "thorough": 64.0}
_SEGMENT_SECONDS = 3600
_Split = splits.StrainSplit
_Chunks = Sequence[list[splits.StoredChunk]]


@frozen(slots=False)
class PipelineProblem(StrainProblem, ProgramInput):
    """Find `pipeline(strain_h1, strain_l1, times)`, which turns strain into triggers."""

    knowledge: str = field(
        default=briefing.KNOWLEDGE, metadata=doc("The outside knowledge offered to the model.")
    )

    def task(self) -> Task:
        raw = self.input == "raw"
        return Task(
            functions=programs.FUNCTIONS,
            description=briefing.DESCRIPTION,
            interface=briefing.interface(self),
            seed=vocabulary.seed(raw),
            driver=programs.DRIVER,
            metric="sensitivity",
            preload=TOOLKIT,
            baselines={"coherent": vocabulary.coherent(raw)},
            knowledge=self.knowledge,
            vocabulary=vocabulary.vocabulary(raw),
        )

    def splits(
        self, data: DataSettings, metric: FitnessMetric[Any, Any], workers: int
    ) -> Mapping[str, Split]:
        self.announce_if_simulated(data, HOURS[data.size])
        chunks, split = self._stored(data, metric, workers)
        made = {}
        for name, part in self.share_out(chunks, _owned(chunks), (3, 2, 3)).items():
            observed = announce(name, _owned(part)) if self.is_observed(data) else None
            made[name] = attrs.evolve(split(part), observed=observed)
        return made

    def unfamiliar(
        self, data: DataSettings, metric: FitnessMetric[Any, Any], workers: int
    ) -> Split:
        problem, data = self.shifted(data)
        chunks, split = problem._stored(data, metric, workers)
        return split(chunks)

    def _stored(
        self, data: DataSettings, metric: FitnessMetric[Any, Any], workers: int
    ) -> tuple[_Chunks, Callable[[_Chunks], _Split]]:
        """The cached chunks, and what makes a split of some of them."""
        challenge = getattr(metric, "needs_challenge_data", False)
        usual = SimulationSettings(
            hours=HOURS[data.size],
            injections="challenge" if challenge else "weighted",
            segment_seconds=_SEGMENT_SECONDS,
        )
        key = [config.unstructure(self._given), challenge]
        store = partial(splits.store_chunks, self._given, challenge)
        folder, injections = self.source(data, usual).prepared("pipeline", key, store, workers)
        return splits.stored_chunks(folder), lambda part: splits.StrainSplit(
            folder, [chunk for twins in part for chunk in twins], self.rate, injections
        )

    def export(self, source: str, provenance: Mapping[str, Any]) -> str:
        settings = config.unstructure(self._given)
        low, high = POPULATIONS[3].masses
        population = f"MLGWSC-1: black holes of {low:g} to {high:g} solar masses"
        return programs.with_header(source, {**provenance, "population": population, **settings})

    @property
    def _given(self) -> ProgramInput:
        return ProgramInput(self.input, self.conditioning)


def _owned(chunks: _Chunks) -> spans.Spans:
    return [twins[0].owned for twins in chunks]
