"""`train mfcnn` and `train cnn`."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import attrs
from attrs import field, frozen

from chirpsmith import config, hooks
from chirpsmith.caching import file_key
from chirpsmith.config import doc, within
from chirpsmith.errors import SettingsError
from chirpsmith.gw.detectors import light_travel_time
from chirpsmith.gw.simulation.recipes import choose_waveform, recipes
from chirpsmith.gw.simulation.settings import SimulationSettings
from chirpsmith.gw.strain_settings import NoiseSettings, StrainSettings
from chirpsmith.training import command_of, require_extra
from chirpsmith_plugins.pipelines.neural import templates
from chirpsmith_plugins.pipelines.neural.lessons import STRETCH_SECONDS, Course
from chirpsmith_plugins.pipelines.templating import template_waveform

if TYPE_CHECKING:
    from chirpsmith_plugins.pipelines.neural.models import Model

_PSD_PAIRS = 200
_DRIFT = 0.05
_SOURCES_PER_TEMPLATE = 40


@frozen
class _NetworkTrainer(ABC):
    sections: ClassVar[tuple[str, ...]] = ("strain",)
    kind: ClassVar[str]

    epochs: int = field(
        default=100, validator=within(1, 10**6), metadata=doc("Rounds of new data.")
    )
    stretches: int = field(
        default=8,
        validator=within(1, 64),
        metadata=doc("Stretches of 512 s in an epoch, and in the validation set."),
    )
    least_snr: float = field(
        default=6.0,
        validator=within(4, 50),
        metadata=doc("The quietest signals' network SNR, reached after a fifth of the epochs."),
    )
    learning_rate: float = field(
        default=0.003, validator=within(1e-6, 1), metadata=doc("Adam's, which falls to 0.")
    )
    dataset: Literal[1, 2, 3] = field(default=3, metadata=doc("The MLGWSC-1 set's sources."))
    waveform: dict[str, Any] = field(
        factory=dict,
        hash=False,
        metadata=doc("The signals' waveform plugin and its settings; by default, `simulate`'s."),
    )
    noise: tuple[str, ...] = field(
        default=(), metadata=doc("Strain files to take the noise from; a tenth validates.")
    )
    psds: Path | None = field(
        default=None, metadata=doc("A folder of measured PSDs, in H1/ and L1/.")
    )
    glitches_per_minute: float = field(
        default=2.0, validator=within(0, 60), metadata=doc("Simulated ones, in each detector.")
    )
    seed: int = field(default=0, validator=within(0), metadata=doc("Seeds everything drawn."))
    checkpoint: Path | None = field(
        default=None, metadata=doc("Where progress is kept; by default beside --out.", free=True)
    )

    def train(
        self, out: Path, sections: Mapping[str, Mapping[str, Any]], workers: int, device: str
    ) -> Mapping[str, Any]:
        require_extra("torch", f"Training {self.kind}", device)
        import torch

        from chirpsmith_plugins.pipelines.neural import loop, threads

        course = self.course(config.build(NoiseSettings, sections["strain"], "strain"))
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(self.seed)
            model = self._untrained(course)
        network = model.network.to(device)
        course = attrs.evolve(course, spacing=2 + 2 * network.tolerance)
        schedule = loop.Schedule(self.epochs, self.stretches, self.least_snr, self.learning_rate)
        identity = config.unstructure(self, free=False) | dict(sections["strain"])
        identity |= {"model": self.kind, "noise files": repr(file_key(map(Path, self.noise)))}
        drawers = workers // 2 if device == "cpu" else workers - 1
        with threads.limited(workers - drawers):
            try:
                report = loop.fit(network, course, schedule, (self.checkpoint, identity), drawers)
            except KeyboardInterrupt:
                hooks.notice("Stopped. The same command resumes from the last checkpoint.")
                raise
        report = {"parameters": sum(p.numel() for p in network.parameters()), **report}
        provenance = {"command": command_of(self.kind, self, device), "report": report}
        attrs.evolve(model, provenance=provenance).write(out)
        return report

    @abstractmethod
    def _untrained(self, course: Course) -> "Model": ...

    def course(self, reading: StrainSettings, spacing: float = 2.0) -> Course:
        """The training data, with signals `spacing` seconds apart."""
        if self.noise and self.psds:
            raise SettingsError("training.psds has no effect beside training.noise.")
        simulated = {"hours": _PSD_PAIRS * STRETCH_SECONDS / 3600, "drift": _DRIFT}
        settings = SimulationSettings(
            dataset=self.dataset,
            seed=self.seed,
            psds=self.psds,
            noise=self.noise,
            glitches_per_minute=self.glitches_per_minute,
            segment_seconds=STRETCH_SECONDS,
            **({} if self.noise else simulated),  # type: ignore[arg-type]
        )
        plan = recipes(settings, choose_waveform(self.waveform, self.dataset), reading)
        return Course(plan, spacing, self.seed)


@frozen
class MFCNNTrainer(_NetworkTrainer):
    """Chooses the templates of `mfcnn`, and trains its CNN."""

    kind = "mfcnn"

    architecture: Literal["coincident", "published"] = field(
        default="coincident", metadata=doc("Ours, or that of Wang et al.")
    )
    templates: int = field(
        default=35, validator=within(2, 200), metadata=doc("How many. `published` has 35.")
    )
    template_waveform: dict[str, Any] = field(
        factory=dict,
        hash=False,
        metadata=doc("The templates' waveform plugin and its settings; by default IMRPhenomD."),
    )

    def __attrs_post_init__(self) -> None:
        if self.architecture == "published" and self.templates != len(templates.PUBLISHED_MASSES):
            raise ValueError("templates must be 35 in the published architecture")

    def _untrained(self, course: Course) -> "Model":
        import torch

        from chirpsmith_plugins.pipelines.neural.models import Model

        waveform = template_waveform(self.template_waveform)
        if self.architecture == "published":
            chosen, shape = templates.published_grid(waveform), {}
        else:
            sources = course.typical_sources(
                _SOURCES_PER_TEMPLATE * self.templates, waveform.domain
            )
            psd = course.recipes[0].psds[course.detectors[0]]
            chosen = templates.covering(sources, waveform, psd, self.templates)
            shape = {"templates": self.templates, "max_delay": light_travel_time(*course.detectors)}
        model = Model(self.kind, self.architecture, shape, course.detectors)
        fixed = {name: torch.from_numpy(array) for name, array in attrs.asdict(chosen).items()}
        model.network.filter.load_state_dict(fixed)
        return model


@frozen
class CNNTrainer(_NetworkTrainer):
    """Trains `cnn`."""

    kind = "cnn"

    def _untrained(self, course: Course) -> "Model":
        from chirpsmith_plugins.pipelines.neural.models import Model

        return Model(self.kind, "plain", {}, course.detectors)
