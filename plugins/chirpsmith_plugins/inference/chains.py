"""Steps of emcee's ensemble, with jumps drawn from a fit to where it has been."""

import warnings
from collections.abc import Callable
from typing import Any

import emcee
import numpy as np
from scipy.special import logsumexp

from chirpsmith.gw.strain import Floats

_JUMP_SHARE = 0.7
_COMPONENTS, _MOST_POINTS = 16, 6000
_WIDENINGS = {1.1: 0.85, 2.2: 0.15}
"""Each Gaussian is used at these widths with these shares, so that the tails are reached."""


class Jumps:
    """Independent proposals from a Gaussian mixture. They follow curved ridges and change modes."""

    def __init__(self, points: Floats, rng: np.random.Generator) -> None:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.mixture import GaussianMixture

        points, dimensions = rng.permutation(points)[:_MOST_POINTS], points.shape[1]
        centre, root = (
            points.mean(0),
            np.linalg.cholesky(np.cov(points.T) + 1e-14 * np.eye(dimensions)),
        )
        mixture = GaussianMixture(
            min(_COMPONENTS, len(points) // 300 + 1),
            reg_covar=1e-3,
            max_iter=40,
            init_params="random_from_data",
            random_state=rng.integers(2**31),
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # a rough fit only costs speed
            mixture.fit(np.linalg.solve(root, (points - centre).T).T)
        roots = root @ np.linalg.cholesky(mixture.covariances_)
        self._means = np.tile(centre + mixture.means_ @ root.T, (len(_WIDENINGS), 1))
        self._roots = np.concatenate([roots * width for width in _WIDENINGS])
        self._shares = np.concatenate([mixture.weights_ * share for share in _WIDENINGS.values()])
        self._inverses = np.linalg.inv(self._roots)
        self._heights = np.log(self._shares) - np.linalg.slogdet(self._roots)[1]

    def _log_density(self, points: Floats) -> Floats:
        offsets = self._inverses @ (points.T - self._means[..., None])
        return logsumexp(self._heights[:, None] - (offsets**2).sum(axis=1) / 2, axis=0)

    def __call__(self, points: Floats, random: np.random.RandomState) -> tuple[Floats, Floats]:
        chosen = random.choice(len(self._shares), len(points), p=self._shares)
        noise = random.standard_normal((*points.shape, 1))
        proposed = self._means[chosen] + (self._roots[chosen] @ noise)[..., 0]
        return proposed, self._log_density(points) - self._log_density(proposed)


def advance(
    log_probability: Callable[[Floats], Floats],
    start: Floats,
    steps: int,
    rng: np.random.Generator,
    jumps: Jumps | None = None,
    known: Floats | None = None,
    each_step: Callable[[], Any] = lambda: None,
) -> tuple[Floats, Floats]:
    """The points, shaped (steps, walkers, dimensions), and their rows of `log_probability`.

    A row's first entry is the log probability. `known` holds the rows at the start.
    """
    moves = [
        (emcee.moves.DEMove(sigma=0.4, gamma0=1.6 / (2 * start.shape[1]) ** 0.5), 1 - _JUMP_SHARE)
    ]
    if jumps:
        moves.append((emcee.moves.MHMove(jumps), _JUMP_SHARE))

    def with_blobs(points: Floats) -> list[tuple[float, Floats]]:
        return [(row[0], row) for row in log_probability(points)]

    sampler = emcee.EnsembleSampler(*start.shape, with_blobs, moves=moves, vectorize=True)
    # emcee's wrapper would print any error, and Ctrl-C, with a traceback.
    sampler.log_prob_fn = with_blobs
    known = log_probability(start) if known is None else known
    seeded = np.random.RandomState(rng.integers(2**31)).get_state()
    state = emcee.State(start, known[:, 0], known, seeded, copy=True)
    for _ in sampler.sample(state, iterations=steps, skip_initial_state_check=True):
        each_step()
    return sampler.get_chain(), sampler.get_blobs()
