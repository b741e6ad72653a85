"""Our likelihoods against Bilby's, on the 4 s of GW150914 that `infer` analyses, in one run.

Run: OMP_NUM_THREADS=1 uv run python -m tests.benchmarks.likelihood_speed
"""

import tempfile

import numpy as np

import chirpsmith
from chirpsmith_plugins.inference import outputs
from chirpsmith_plugins.inference.estimating import infer
from chirpsmith_plugins.inference.likelihood import Likelihood
from chirpsmith_plugins.inference.marginal import MarginalLikelihood
from chirpsmith_plugins.waveforms.surrogate.adapters import bilby_source_model
from tests.benchmarks.bilby_gw150914 import FILES, GPS
from tests.benchmarks.surrogate_speed import seconds
from tests.support import bilby_reference

COUNT = 1000


def main():
    posterior, rng = infer(FILES, GPS, workers=1), np.random.default_rng(0)
    ours, observation = posterior.likelihood, posterior.likelihood.observation
    sources = {name: column[:COUNT] for name, column in posterior.sources.items()}
    listed = bilby_reference.rows(sources)

    def timed(name, call):
        taken = seconds(call, 5) / COUNT
        print(f"{name}: {1e6 * taken:.1f} microseconds")
        return taken

    def of_bilby(likelihood, **more):
        return lambda: np.array([likelihood.log_likelihood_ratio(row | more) for row in listed])

    plain = of_bilby(bilby_reference.likelihood(observation))
    adapted = of_bilby(bilby_reference.likelihood(observation, bilby_source_model))
    lal = Likelihood(observation, chirpsmith.load("waveform", "pycbc", approximant="IMRPhenomD"))
    print(f"Largest difference, LAL in both: {abs(lal.log_ratio(sources) - plain()).max():.1e}")
    print(f"With the surrogate in both: {abs(ours.log_ratio(sources) - adapted()).max():.1e}")
    print(f"With the surrogate in ours alone: {abs(ours.log_ratio(sources) - plain()).max():.1e}")
    theirs, with_surrogate = timed("Bilby", plain), timed("Bilby with the surrogate", adapted)
    mine = timed("Ours", lambda: ours.log_ratio(sources))
    print(f"Speed-ups: {theirs / mine:.1f} and {with_surrogate / mine:.1f}")
    with tempfile.TemporaryDirectory() as folder:
        averaged = bilby_reference.likelihood(
            observation,
            priors=outputs.bilby_priors(posterior.prior, GPS),
            distance_marginalization_lookup_table=f"{folder}/distances.npz",
            **{f"{name}_marginalization": True for name in ("time", "phase", "distance")},
        )
    fixed = {"geocent_time": observation.start, "time_jitter": 0.0, "phase": 0.0}
    theirs = timed("Bilby over time, phase and distance", of_bilby(averaged, **fixed))
    marginal = MarginalLikelihood(observation, ours.waveform, posterior.prior)
    intrinsic = {name: sources[name] for name in ("mass1", "mass2", "spin1z", "spin2z")}
    marginal.steady(intrinsic, rng)
    mine = timed(f"Ours over all seven, {marginal.draws} draws", lambda: marginal(intrinsic, rng))
    print(f"Speed-up: {theirs / mine:.1f}")


if __name__ == "__main__":
    main()
