"""`--method sbi`: the network's samples, weighted by the exact likelihood."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import attrs
import numpy as np
from threadpoolctl import threadpool_limits

from chirpsmith import config, hooks
from chirpsmith.caching import cached, package_key
from chirpsmith.gw.strain import Floats
from chirpsmith.registry import component_key
from chirpsmith_plugins.inference import coordinates
from chirpsmith_plugins.inference.event import Setup
from chirpsmith_plugins.inference.marginal import MOST_DRAWS, MarginalLikelihood
from chirpsmith_plugins.inference.neural import training
from chirpsmith_plugins.inference.neural.network import Network
from chirpsmith_plugins.inference.neural.summary import Summariser
from chirpsmith_plugins.inference.neural.training import PosteriorTrainer
from chirpsmith_plugins.inference.posterior import UnreliableError
from chirpsmith_plugins.inference.prior import Prior
from chirpsmith_plugins.inference.target import Sampled, Target, effective_size, resample

_BLOCK = 5000
_FEWEST_TO_JUDGE = 20_000
_MOST_UNSEEN = 0.02
"""The share of the located points that may lie outside what a network was trained on."""


@attrs.frozen
class NeuralSampler:
    setup: Setup
    trainer: PosteriorTrainer
    network: Network | None
    device: str

    @classmethod
    def of(cls, setup: Setup, section: Mapping[str, Any], device: str) -> Self:
        """Checks the settings, and reads `inference.model`, before any work."""
        training.require_dominant_mode(setup)
        model = setup.settings.model
        trainer = config.build(PosteriorTrainer, {} if model else section, "training")
        return cls(setup, trainer, Network.read(model) if model else None, device)

    def _trained(self, likelihood: MarginalLikelihood, located: Floats, workers: int) -> Network:
        observation, prior, snr = training.around(likelihood, located)

        def build(folder: Path) -> None:
            hooks.notice("Training a network for this event, once. It takes a few minutes.")
            with threadpool_limits(workers):
                network = self.trainer.fit(
                    self.setup, observation, prior, snr, workers, self.device
                )
            network.write(folder / "sbi.npz")

        # The sampler's seed moves the window a little, and is no reason to train again.
        data = hashlib.sha256(observation.strain.tobytes()).hexdigest()
        parts = self.trainer, self.setup.prior, self.setup.settings.conditioning
        code = package_key(NeuralSampler)
        key = [data, *map(config.unstructure, parts), component_key(self.setup.waveform), code]
        return Network.read(cached("posteriors", key, build) / "sbi.npz")

    def sample(
        self,
        likelihood: MarginalLikelihood,
        located: Floats,
        rng: np.random.Generator,
        workers: int,
    ) -> Sampled:
        settings, observation = self.setup.settings, likelihood.observation
        network = self.network or self._trained(likelihood, located, workers)
        trained_on = config.build(Prior, network.facts["prior"], "prior")
        # A network that missed the posterior altogether could still be efficient on a side lobe.
        if np.isinf(coordinates.log_prior(trained_on, located)).mean() > _MOST_UNSEEN:
            low, high = trained_on.chirp_mass_range
            raise UnreliableError(
                f"The network was trained for chirp masses from {low:.3g} to {high:.3g}, and this "
                f"event, near {np.exp(np.median(located[:, 0])):.3g}, reaches beyond its prior. "
                "Train one for this event, or use mcmc."
            )
        window = likelihood.prior.time_window
        summary = Summariser(observation, likelihood.waveform, network.templates, window)(
            observation.strain
        )
        likelihood.draws = min(4 * likelihood.draws, MOST_DRAWS)  # its noise would cost efficiency
        target, blocks, effective = Target(likelihood, rng), [], 0.0
        with threadpool_limits(1):
            while effective < settings.samples:
                hooks.progress("Weighting", int(effective), settings.samples)
                points, density = network.sample(summary, _BLOCK, rng)
                rows = target(points)
                blocks.append(np.column_stack([rows[:, 0] - density, points, rows[:, 1:]]))
                weights = np.concatenate([block[:, 0] for block in blocks])
                if not np.isfinite(weights).any():
                    raise UnreliableError("The network proposes nothing within the prior.")
                effective = effective_size(weights)
                efficiency = effective / len(weights)
                if efficiency < settings.min_efficiency and len(weights) >= _FEWEST_TO_JUDGE:
                    break
        kept = np.vstack(blocks)[resample(weights, max(int(effective), 100), rng), 1:]
        diagnostics = {
            "effective_samples": int(effective),
            "efficiency": efficiency,
            "proposals": len(weights),
            "likelihood_calls": target.calls,
        }
        fault = f"its sample efficiency is {efficiency:.2%}, below {settings.min_efficiency:.2%}"
        faults = [fault] if efficiency < settings.min_efficiency else []
        points, found = np.hsplit(kept, [coordinates.INTRINSIC])
        return Sampled(points, found, diagnostics, faults)
