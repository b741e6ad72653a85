"""The `pipeline` problem."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs
from attrs import field, frozen

from chirpsmith import config, hooks
from chirpsmith.config import doc, within
from chirpsmith.discovery.settings import DataSettings
from chirpsmith.discovery.tasks import Task
from chirpsmith.errors import DataError
from chirpsmith.gw import programs
from chirpsmith.gw.datasets import DataSet
from chirpsmith.gw.programs import ProgramInput
from chirpsmith.gw.simulation.population import POPULATIONS
from chirpsmith.gw.simulation.settings import SimulationSettings
from chirpsmith.protocols import FitnessMetric, Split
from chirpsmith_plugins import TOOLKIT
from chirpsmith_plugins.problems.pipeline import briefing, vocabulary
from chirpsmith_plugins.problems.pipeline.preparation import Preparation

HOURS = {"quick": 16.0, "thorough": 64.0}
_SEGMENT_SECONDS = 3600


@frozen
class PipelineProblem(ProgramInput):
    """Find `pipeline(strain_h1, strain_l1, times)`, which turns strain into triggers."""

    hours: float | None = field(
        default=None,
        validator=within(0.3, 1000),
        metadata=doc("Simulated data over all three splits, in place of what data.size gives."),
    )
    glitches_per_minute: float = field(
        default=1.0, validator=within(0, 60), metadata=doc("In each simulated detector.")
    )
    drift: float = field(
        default=0.03, validator=within(0, 0.5), metadata=doc("Of the simulated noise's amplitude.")
    )
    psds: Path | None = field(
        default=None, metadata=doc("Measured PSDs for the simulated noise.", free=True)
    )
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
        challenge = getattr(metric, "needs_challenge_data", False)
        preparation = Preparation(self._given, with_background=challenge, workers=workers)
        common = SimulationSettings(
            seed=data.seed,
            injections="challenge" if challenge else "weighted",
            segment_seconds=_SEGMENT_SECONDS,
        )
        if data.folder is None:
            hours = self.hours or HOURS[data.size]
            hooks.notice(f"The data is {hours:g} hours of simulated noise.")
            simulation = attrs.evolve(
                common,
                hours=hours,
                psds=self.psds,
                glitches_per_minute=self.glitches_per_minute,
                drift=self.drift,
            )
            return preparation.simulated(simulation)
        given = DataSet(data.folder)
        weighted = given.injections().weighted
        if challenge and weighted:
            raise DataError(f"This metric refuses the weighted injections of {data.folder}.")
        if challenge or weighted:
            return preparation.as_given(given)
        hooks.notice(
            f"The injections of {data.folder} are too regular and too faint to search on, so its "
            "background is given weighted ones."
        )
        files = (str(data.folder / "background.hdf"),)
        return preparation.simulated(attrs.evolve(common, dataset=4, noise=files))

    def export(self, source: str, provenance: Mapping[str, Any]) -> str:
        settings = config.unstructure(self._given)
        settings["conditioning"] = {
            name: "none" if value is None else value
            for name, value in settings["conditioning"].items()
        }
        low, high = POPULATIONS[3].masses
        population = f"MLGWSC-1: black holes of {low:g} to {high:g} solar masses"
        return programs.with_header(source, {**provenance, "population": population, **settings})

    @property
    def _given(self) -> ProgramInput:
        return ProgramInput(self.input, self.conditioning)
