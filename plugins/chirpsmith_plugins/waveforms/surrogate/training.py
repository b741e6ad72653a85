"""`train surrogate`."""

import time
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import attrs
import numpy as np
from attrs import field, frozen

from chirpsmith import hooks
from chirpsmith.config import doc, within
from chirpsmith.parallel import parallel_map
from chirpsmith.training import command_of, require_extra
from chirpsmith_plugins.waveforms.surrogate.model import CURVES, Extent, Model

_PROBES = 400
_POOR = {"mismatch": 1e-3, "mismatch_in_time_domain": 1e-3, "phase_error_radians": 0.5}


@frozen
class SurrogateTrainer:
    """Fits the `surrogate` waveform to an aligned-spin, dominant-mode approximant of PyCBC."""

    sections: ClassVar[tuple[str, ...]] = ()

    approximant: str = field(default="IMRPhenomD", metadata=doc("The model to stand in for."))
    waveforms: int = field(
        default=3072, validator=within(512, 100_000), metadata=doc("The size of the training set.")
    )
    banks: int = field(
        default=4, validator=within(1, 12), metadata=doc("Summed networks for each phase.")
    )
    steps: int = field(
        default=2000, validator=within(50), metadata=doc("L-BFGS steps for each network.")
    )
    validation: int = field(
        default=300,
        validator=within(10),
        metadata=doc("Fresh sources for the report; as many again calibrate the error bands."),
    )
    lightest: float = field(
        default=5.0, validator=within(3, 20), metadata=doc("The lightest component from 20 Hz.")
    )
    max_mass_ratio: float = field(
        default=8.0, validator=within(1.5, 12), metadata=doc("Heavier over lighter.")
    )
    max_spin: float = field(
        default=0.9, validator=within(0.1, 0.99), metadata=doc("The largest aligned spin.")
    )
    seed: int = field(default=0, validator=within(0), metadata=doc("Seeds everything drawn."))

    def train(
        self, out: Path, sections: Mapping[str, Mapping[str, Any]], workers: int, device: str
    ) -> Mapping[str, Any]:
        require_extra("torch", "Training a surrogate", device)
        from chirpsmith_plugins.waveforms.surrogate import (
            conventions,
            fitting,
            networks,
            validation,
        )
        from chirpsmith_plugins.waveforms.surrogate.targets import Teacher

        began, teacher = time.perf_counter(), Teacher.of(self.approximant)
        extent = Extent(
            self.lightest, 150.0, self.max_mass_ratio, self.max_spin, teacher.rings_down
        )
        shapes = fitting.training_shapes(extent, self.waveforms, self.seed)
        make = partial(teacher.curves, lowest=extent.lowest)
        values = np.array(parallel_map(make, shapes.tolist(), workers, "Generating waveforms"))
        weights = fitting.node_weights(shapes, values, extent, validation.design_psd())
        inputs, curves = extent.inputs(*shapes.T), {}
        for row, name in enumerate(CURVES):
            banks = self.banks if name.endswith("phase") else 1
            network = networks.Fit(name, banks, self.steps, self.seed + row, device)
            curves[name] = fitting.fit_curve(inputs, values[:, row], weights[row], network)
        draw = partial(validation.fresh_sources, extent, rng=np.random.default_rng(self.seed))
        model = Model(self.approximant, extent, curves)
        probes = draw(min(_PROBES, self.waveforms // 4))
        rule = conventions.fit_convention(teacher, model, probes, workers)
        model = attrs.evolve(model, convention=rule)
        model = validation.calibrated(teacher, model, draw(self.validation), workers)
        report = validation.report(teacher, model, draw(self.validation), workers)
        report = {"approximant": self.approximant, **report, "seconds": time.perf_counter() - began}
        _caution(report)
        provenance = {"command": command_of("surrogate", self), "report": report}
        attrs.evolve(model, provenance=provenance).write(out)
        return report


def _caution(report: Mapping[str, Any]) -> None:
    for name, limit in _POOR.items():
        if report[name] is None:
            hooks.notice("It has no ringdown, so there are only spectra, ending past the merger.")
        elif (miss := report[name]["99%"]) > limit:
            hooks.notice(f"This is a poor fit: its {name.replace('_', ' ')} reaches {miss:.1g}.")
