"""The reference: GW150914 by Bilby, dynesty and LAL's IMRPhenomD, under `infer`'s default prior.

Run: uv run python -m tests.benchmarks.bilby_gw150914 FOLDER
"""

import sys
import time

import bilby
import numpy as np
from bilby.core.prior import Constraint, PowerLaw, Sine, Uniform
from bilby.gw import prior as gw

from chirpsmith.gw.conditioning import Conditioning
from chirpsmith_plugins.inference.observation import read_recording
from tests.conftest import SHARED
from tests.support import bilby_reference

GPS = 1126259462.4
FILES = sorted(SHARED.glob("data/gwosc_hdf5/*1126259446*"))


def priors():
    """Written out again, so that the comparison tests our prior too."""
    return gw.BBHPriorDict(
        {
            "chirp_mass": gw.UniformInComponentsChirpMass(4.35, 130.6, name="chirp_mass"),
            "mass_ratio": gw.UniformInComponentsMassRatio(1 / 8, 1, name="mass_ratio"),
            "mass_1": Constraint(5, 150),
            "mass_2": Constraint(5, 150),
            "chi_1": gw.AlignedSpin(a_prior=Uniform(0, 0.9)),
            "chi_2": gw.AlignedSpin(a_prior=Uniform(0, 0.9)),
            "luminosity_distance": PowerLaw(2, 10, 10_000, name="luminosity_distance"),
            "theta_jn": Sine(),
            "psi": Uniform(0, np.pi, boundary="periodic"),
            "phase": Uniform(0, 2 * np.pi, boundary="periodic"),
            "zenith": Sine(),
            "azimuth": Uniform(0, 2 * np.pi, boundary="periodic"),
            "H1_time": Uniform(GPS - 0.1, GPS + 0.1),
        }
    )


def main(folder):
    began, prior = time.process_time(), priors()
    bilby.core.utils.random.seed(1)
    likelihood = bilby_reference.likelihood(
        read_recording(FILES, GPS, Conditioning()).observe(4),
        priors=prior,
        reference_frame="H1L1",
        time_reference="H1",
        time_marginalization=True,
        phase_marginalization=True,
        distance_marginalization=True,
        distance_marginalization_lookup_table=f"{folder}/distances.npz",
    )
    result = bilby.run_sampler(
        likelihood,
        prior,
        sampler="dynesty",
        nlive=500,
        sample="acceptance-walk",
        naccept=20,
        outdir=folder,
        label="bilby",
        check_point_plot=False,
        print_method="interval-60",
        conversion_function=bilby.gw.conversion.generate_all_bbh_parameters,
    )
    calls, seconds = result.num_likelihood_evaluations, time.process_time() - began
    print(f"{len(result.posterior)} samples from {calls} calls, in {seconds:.0f} CPU seconds")


if __name__ == "__main__":
    main(sys.argv[1])
