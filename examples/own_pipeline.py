"""Register a pipeline without installing a package, check it, and score it on simulated noise."""

import tempfile

import attrs
import numpy as np

import chirpsmith
from chirpsmith import hooks, testing
from chirpsmith.config import doc
from chirpsmith.gw.conditioning import Conditioning
from chirpsmith.gw.triggers import Analysis, Triggers
from chirpsmith_plugins.toolkit import band_power, find_triggers


@attrs.frozen
class Quieter:
    """Peaks of the quieter detector's power."""

    window: float = attrs.field(default=0.125, metadata=doc("The window, in seconds."))

    @property
    def chunking(self):
        return Conditioning().chunking

    def analyse(self, segment):
        whitened = Conditioning().whiten(segment)
        power = band_power(whitened.strain, whitened.rate, self.window).min(axis=0)
        return Analysis(Triggers(*find_triggers(power, np.array([whitened.start]))))


class Mine:
    @hooks.hookimpl
    def chirpsmith_components(self):
        return [("pipeline", "quieter", Quieter)]


hooks.register(Mine())
testing.check_pipeline(chirpsmith.load("pipeline", "quieter"))

with tempfile.TemporaryDirectory() as folder:
    glitchy = {"simulation": {"injections": "weighted", "glitches_per_minute": 1}}
    chirpsmith.simulate(folder, hours=1, settings=glitchy)
    for name in ("spectrogram", "quieter"):
        score = chirpsmith.score(folder, pipeline=name)
        print(f"{name}: {score.fitness:.0f} +/- {score.error:.0f} {score.unit}")
