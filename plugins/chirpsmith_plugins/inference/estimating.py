"""`infer`: from strain files and a GPS time to a posterior."""

import os
import time
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from chirpsmith import config, hooks
from chirpsmith.errors import SettingsError
from chirpsmith.files import PathLike
from chirpsmith.gw.locating import refuse_replacing
from chirpsmith.gw.strain import Series
from chirpsmith.parallel import worker_count
from chirpsmith.training import require_extra
from chirpsmith_plugins.inference import coordinates, mcmc, outputs
from chirpsmith_plugins.inference.event import Setup, prepare
from chirpsmith_plugins.inference.likelihood import Likelihood
from chirpsmith_plugins.inference.posterior import Posterior, UnreliableError, with_derived

_REMEDIES = {
    "mcmc": "The chains have not converged: {}. Raise inference.max_steps, or narrow the prior.",
    "sbi": "The neural posterior cannot be trusted: {}. Train it for this event, or use mcmc.",
}


def infer(
    files: PathLike | Iterable[PathLike | Series],
    gps: float,
    *,
    method: str | None = None,
    waveform: str | None = None,
    out: PathLike | None = None,
    seed: int | None = None,
    force: bool = False,
    device: str | None = None,
    workers: int | None = None,
    settings: config.Settings | None = None,
) -> Posterior:
    """The posterior of the signal that merges near GPS time `gps`.

    `out` gets a result that Bilby opens, with two pictures beside it. Raises `UnreliableError`,
    after writing those, if the samples cannot be trusted.
    """
    began, cores, device = time.perf_counter(), worker_count(workers), device or "cpu"
    chosen = {"inference.method": method, "inference.seed": seed, "waveform.name": waveform}
    sections = config.sections(settings, chosen)
    setup = Setup.of(sections)
    method, rng = setup.settings.method, np.random.default_rng(setup.settings.seed)
    if method == "sbi":
        require_extra("sbi", "--method sbi", device)
        from chirpsmith_plugins.inference.neural.weighting import NeuralSampler

        neural = NeuralSampler.of(setup, sections["training"], device)
    elif device != "cpu":
        raise SettingsError("--device is for --method sbi; mcmc runs on the CPU.")
    with outputs.writer(Path(out) if out else None, force) as write:
        sources = [files] if isinstance(files, str | os.PathLike) else list(files)
        refuse_replacing([out], sources)
        recording = setup.record(sources, gps)
        with threadpool_limits(1):  # the matrices are small, and threads would only spin
            marginal, starts = prepare(recording, setup, rng)
        if method == "sbi":
            sampled = neural.sample(marginal, np.vstack(starts), rng, cores)
        else:
            sampled = mcmc.sample(marginal, starts, setup.settings, rng, cores)
        likelihood = Likelihood(marginal.observation, setup.waveform)
        drawn = marginal.completed(coordinates.sources_at(sampled.points), sampled.found, rng)
        posterior = Posterior(
            with_derived(drawn, likelihood),
            likelihood,
            setup.prior,
            method,
            setup.waveform_settings,
            sampled.diagnostics,
            sampled.faults,
            time.perf_counter() - began,
        )
        write(posterior)
    if posterior.faults:
        kept = f" The samples are in {out}, marked as unconverged." if out else ""
        raise UnreliableError(
            _REMEDIES[method].format("; ".join(posterior.faults)) + kept, posterior
        )
    for caution in posterior.cautions():
        hooks.notice(caution)
    return posterior
