"""`--method mcmc`: independent ensembles of emcee, run until they have converged and agree."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import count

import attrs
import numpy as np
from emcee.autocorr import integrated_time
from threadpoolctl import threadpool_limits

from chirpsmith import hooks
from chirpsmith.gw.strain import Floats
from chirpsmith.parallel import parallel_map
from chirpsmith_plugins.inference.chains import Jumps, advance
from chirpsmith_plugins.inference.marginal import MarginalLikelihood
from chirpsmith_plugins.inference.settings import InferenceSettings
from chirpsmith_plugins.inference.target import Sampled, Target

ENSEMBLES, WALKERS = 2, 48
LEAST_LENGTH = 50
"""In autocorrelation times. A shorter chain cannot tell its own."""
MOST_R_HAT = 1.01
_WARM_UP = (25, 50, 100)


@attrs.frozen(eq=False)
class Chain:
    points: Floats
    rows: Floats
    """Both shaped (steps, walkers, columns)."""
    calls: int

    @property
    def watched(self) -> Floats:
        """The coordinates, and the log likelihood."""
        return np.dstack([self.points, self.rows[..., 1]])

    @property
    def autocorrelation(self) -> float:
        """The longest integrated time, in steps. A walker that never moved makes it the length."""
        with np.errstate(invalid="ignore", divide="ignore"):
            longest = float(integrated_time(self.watched, tol=0).max())
        return max(longest, 1.0) if math.isfinite(longest) else float(len(self.points))

    @property
    def effective_samples(self) -> float:
        return len(self.points) * WALKERS / self.autocorrelation


def _run(
    likelihood: MarginalLikelihood,
    settings: InferenceSettings,
    job: tuple[Floats, np.random.Generator],
) -> Chain:
    """Rounds of growing length, each with jumps fitted to the last. Only the final one is kept."""
    located, rng = job
    target, points, rows, jumps = Target(likelihood, rng), located[:WALKERS], None, None
    plan, left = list(_WARM_UP), settings.max_steps
    with threadpool_limits(1):
        while True:
            steps, done = min(plan.pop(0), left), count(1)
            task = "Warming up" if plan else "Sampling"
            report = partial(_report, task, done, steps)
            walked, found = advance(target, points, steps, rng, jumps, rows, report)
            chain, left = Chain(walked, found, target.calls), left - steps
            lengths = max(LEAST_LENGTH, settings.samples / (ENSEMBLES * WALKERS))
            needed = lengths * chain.autocorrelation
            if (not plan and steps >= needed) or left < steps:
                return chain
            plan = plan or [int(np.clip(1.5 * needed, 1.3 * steps, max(6 * steps, 5 * lengths)))]
            points, rows = walked[-1], found[-1]
            jumps = Jumps(walked[steps // 4 :].reshape(-1, walked.shape[2]), rng)


def _report(task: str, done: "count[int]", steps: int) -> None:
    hooks.progress(task, next(done), steps)


def r_hat(chains: Sequence[Floats]) -> float:
    """The largest split R-hat, between the halves of ensembles shaped (steps, walkers, columns)."""
    halves = [half.reshape(-1, half.shape[2]) for c in chains for half in np.array_split(c, 2)]
    within = np.mean([half.var(axis=0) for half in halves], axis=0)
    between = np.var([half.mean(axis=0) for half in halves], axis=0, ddof=1)
    return float(np.sqrt(1 + between / within).max())


def sample(
    likelihood: MarginalLikelihood,
    starts: Sequence[Floats],
    settings: InferenceSettings,
    rng: np.random.Generator,
    workers: int | None,
) -> Sampled:
    """One ensemble from each of the independently located `starts`."""
    jobs = list(zip(starts, rng.spawn(len(starts)), strict=True))
    chains = parallel_map(partial(_run, likelihood, settings), jobs, workers, "Ensembles")
    times = [chain.autocorrelation for chain in chains]
    length = min(len(chain.points) / time for chain, time in zip(chains, times, strict=True))
    effective = int(sum(chain.effective_samples for chain in chains))
    agreement = r_hat([chain.watched for chain in chains])
    checks = {
        f"a chain is {length:.0f} autocorrelation times long, not {LEAST_LENGTH}": length
        < LEAST_LENGTH,
        f"there are {effective} effective samples, not {settings.samples}": effective
        < settings.samples,
        f"R-hat is {agreement:.3f}, above {MOST_R_HAT}": not agreement <= MOST_R_HAT,
    }
    kept = [
        np.dstack([chain.points, chain.rows[..., 1:]])[:: -round(time)]
        for chain, time in zip(chains, times, strict=True)
    ]
    table = rng.permutation(np.vstack([part.reshape(-1, part.shape[2]) for part in kept]))
    diagnostics = {
        "effective_samples": effective,
        "r_hat": agreement,
        "autocorrelation_steps": max(times),
        "steps": min(len(chain.points) for chain in chains),
        "likelihood_calls": sum(chain.calls for chain in chains),
    }
    faults = [fault for fault, failed in checks.items() if failed]
    points, found = np.hsplit(table, [starts[0].shape[1]])
    return Sampled(points, found, diagnostics, faults)
