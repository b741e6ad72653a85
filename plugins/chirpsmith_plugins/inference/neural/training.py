"""`train sbi`."""

import math
import time
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import attrs
import numpy as np
from attrs import field, frozen

from chirpsmith import config
from chirpsmith.config import doc, within
from chirpsmith.errors import SettingsError
from chirpsmith.gw.reading import USUAL_PAIR
from chirpsmith.gw.simulation.noise import psd_choices
from chirpsmith.gw.simulation.recipes import FIRST_GPS
from chirpsmith.gw.strain import Floats
from chirpsmith.training import command_of, require_extra
from chirpsmith_plugins.inference import coordinates
from chirpsmith_plugins.inference.event import Setup, prepare, seconds_needed
from chirpsmith_plugins.inference.marginal import MarginalLikelihood, phase_turns
from chirpsmith_plugins.inference.observation import Observation
from chirpsmith_plugins.inference.prior import Prior, rising_pair

if TYPE_CHECKING:
    from chirpsmith_plugins.inference.neural.network import Network

USUAL_CHIRP_MASS = (15.0, 60.0)
USUAL_SNR = (8.0, 32.0)
_SNR_FACTOR = 1.3
_CANDIDATES, _DRAWS = 1500, 200


def require_dominant_mode(setup: Setup) -> None:
    if not phase_turns(setup.waveform, setup.prior):
        raise SettingsError("sbi needs a waveform with only the dominant mode; mcmc takes any.")


@frozen
class PosteriorTrainer:
    """Trains the neural posterior of `infer --method sbi`, on simulations of a waveform plugin.

    Given an event, it trains for that noise and the chirp masses around it. Otherwise it trains for
    any event, in varied noise, within `prior.chirp_mass`, which is 15 to 60 unless set.
    """

    sections: ClassVar[tuple[str, ...]] = ("inference", "prior", "waveform", "strain")

    files: tuple[str, ...] = field(default=(), metadata=doc("An event's strain files."))
    gps: float | None = field(default=None, metadata=doc("That event's GPS time."))
    simulations: int = field(
        default=40_000, validator=within(1000, 2e6), metadata=doc("The size of the training set.")
    )
    epochs: int = field(default=30, validator=within(6), metadata=doc("Passes over that set."))
    templates: int = field(
        default=96, validator=within(8, 1000), metadata=doc("How many SNRs summarise the data.")
    )
    snr: tuple[float, ...] = field(
        default=(),
        validator=rising_pair,
        metadata=doc("The network SNRs to train on; around the event's, or 8 to 32."),
    )
    validation: int = field(
        default=400, validator=within(10), metadata=doc("Fresh simulations for the report.")
    )
    seed: int = field(default=0, validator=within(0), metadata=doc("Seeds everything drawn."))

    def __attrs_post_init__(self) -> None:
        if bool(self.files) != (self.gps is not None):
            raise ValueError("files and gps name an event together; give both or neither")

    def train(
        self, out: Path, sections: Mapping[str, Mapping[str, Any]], workers: int, device: str
    ) -> Mapping[str, Any]:
        require_extra("sbi", "Training a neural posterior", device)
        setup, rng = Setup.of(sections), np.random.default_rng(self.seed)
        require_dominant_mode(setup)
        if self.gps is None:
            conditioning, prior = setup.settings.conditioning, setup.prior
            prior = prior.narrowed(prior.chirp_mass or USUAL_CHIRP_MASS)
            psds = {name: psd_choices(name, 3, None)[0] for name in USUAL_PAIR}
            seconds = seconds_needed(prior.chirp_mass_range[0], prior, conditioning)
            task = Observation.silent(psds, FIRST_GPS, seconds, conditioning), prior, USUAL_SNR
        else:
            likelihood, starts = prepare(setup.record(self.files, self.gps), setup, rng)
            task = around(likelihood, np.vstack(starts))
        network = self.fit(setup, *task, workers, device)
        network.write(out)
        return network.facts["report"]

    def fit(
        self,
        setup: Setup,
        observation: Observation,
        prior: Prior,
        snr: tuple[float, ...],
        workers: int,
        device: str,
    ) -> "Network":
        """A network for sources of this `prior` and `snr`, in the noise of `observation`.

        A silent observation stands for no one event, so its noise is varied.
        """
        from chirpsmith_plugins.inference.neural.network import Network
        from chirpsmith_plugins.inference.neural.simulating import Simulator
        from chirpsmith_plugins.inference.neural.summary import spread_templates

        began, rng, snr = time.perf_counter(), np.random.default_rng(self.seed), self.snr or snr
        candidates = coordinates.draw(prior, _CANDIDATES, coordinates.INTRINSIC, rng)
        templates = spread_templates(observation, setup.waveform, candidates, self.templates)
        simulator = Simulator(
            observation, setup.waveform, prior, snr, templates, not observation.strain.any()
        )
        simulated = simulator.run(self.simulations, rng, workers)
        network = Network.fit(templates, *simulated, self.epochs, rng, device)
        covered = []
        for truth, summary in zip(*simulator.run(self.validation, rng, 1), strict=True):
            low, high = np.quantile(network.sample(summary, _DRAWS, rng)[0], [0.05, 0.95], axis=0)
            covered.append((low < truth) & (truth < high))
        report = {
            "noise": "simulated, Gaussian",
            "chirp_mass": list(prior.chirp_mass_range),
            "snr": list(snr),
            "simulations": self.simulations,
            "validation_sources": self.validation,
            "coverage_of_90%_intervals": dict(
                zip(coordinates.NAMES, np.mean(covered, axis=0).tolist(), strict=False)
            ),
            "seconds": time.perf_counter() - began,
        }
        facts = {"command": command_of("sbi", self), "prior": config.unstructure(prior)}
        facts["waveform"] = setup.waveform_settings
        return attrs.evolve(network, facts=facts | {"report": report})


def around(
    likelihood: MarginalLikelihood, located: Floats
) -> tuple[Observation, Prior, tuple[float, float]]:
    """The noise, prior and SNRs to train on, for an event whose posterior is about `located`."""
    low, high = np.quantile(located[:, 0], [0.005, 0.995])
    # Five to six sigma each way, since the weights can restore nothing that the network leaves out.
    window = math.exp(1.6 * low - 0.6 * high), math.exp(1.6 * high - 0.6 * low)
    found = likelihood(coordinates.sources_at(located), np.random.default_rng(0))
    snr = max(float(np.median(likelihood.drawn(found)["snr"])), 5.0)
    return (
        likelihood.observation,
        likelihood.prior.narrowed(window),
        (snr / _SNR_FACTOR, snr * _SNR_FACTOR),
    )
