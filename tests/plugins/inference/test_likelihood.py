"""The likelihoods and the prior, against Bilby and plain integration."""

import attrs
import bilby
import numpy as np
import pytest
from scipy.integrate import quad
from scipy.special import i0e, logsumexp
from scipy.stats import ks_2samp

import chirpsmith
from chirpsmith.gw.conditioning import Conditioning
from chirpsmith.gw.simulation.noise import psd_choices
from chirpsmith_plugins.inference import coordinates, distances, outputs
from chirpsmith_plugins.inference.likelihood import Likelihood
from chirpsmith_plugins.inference.marginal import MarginalLikelihood
from chirpsmith_plugins.inference.observation import read_recording
from chirpsmith_plugins.inference.prior import Prior
from chirpsmith_plugins.waveforms.surrogate.adapters import bilby_source_model
from tests.support import bilby_reference, injections

GPS = injections.START + 32.3
TRUTH = injections.LOUD | {"tc": GPS + 0.004}
INTRINSIC = ("mass1", "mass2", "spin1z", "spin2z")


def observe(source):
    return read_recording(injections.strain_with(source, 64, 5), GPS, Conditioning()).observe(4)


@pytest.fixture(scope="module")
def observation():
    return observe(TRUTH)


def waveform(name):
    if name == "surrogate":
        return chirpsmith.load("waveform", "surrogate")
    return chirpsmith.load("waveform", "pycbc", approximant=name)


def test_the_psd_is_the_noises_and_the_signal_is_unchanged(observation):
    ratio = observation.psd[1] / psd_choices("L1", 3, None)[0].at(observation.frequencies)
    assert np.median(ratio) == pytest.approx(1, abs=0.05)
    likelihood = Likelihood(observation, waveform("IMRPhenomD"))
    signal, data = (
        np.array([likelihood.signals(TRUTH)[0], observation.strain]) * observation.whitening
    )
    snr = np.linalg.norm(signal)
    assert snr > 20 and abs(np.vdot(signal, data) / snr - snr) < 3.5
    assert observation.whitened_series(
        observation.strain - signal / observation.whitening
    ).std() == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("name", ["surrogate", "IMRPhenomD", "IMRPhenomXHM"])
def test_the_likelihood_is_bilbys(observation, name):
    noise = np.random.default_rng(0).normal(size=(len(TRUTH), 20))
    sources = {
        key: value + 0.1 * row for (key, value), row in zip(TRUTH.items(), noise, strict=True)
    }
    sources["tc"] = TRUTH["tc"] + 1e-3 * noise[-1]
    model = {"source_model": bilby_source_model} if name == "surrogate" else {"approximant": name}
    reference = bilby_reference.likelihood(observation, **model)
    if name == "IMRPhenomXHM":
        reference.waveform_generator.waveform_arguments["PhenomXHMThresholdMband"] = 0.0
    expected = [reference.log_likelihood_ratio(row) for row in bilby_reference.rows(sources)]
    assert Likelihood(observation, waveform(name)).log_ratio(sources) == pytest.approx(
        expected, abs=0.01
    )


@pytest.mark.parametrize("any_phase", [True, False])
@pytest.mark.parametrize("snr", [0.5, 8.0, 30.0, 94.0])
def test_the_distance_table_is_the_integral(any_phase, snr):
    table = distances.DistanceTable.of((100.0, 2000.0), any_phase, 100.0)
    column = round((np.log(9000) - table.first) / table.step)
    horizon = np.exp(table.first + column * table.step)

    def integrand(distance):
        optimal = horizon / distance
        phases = i0e(snr * optimal) if any_phase else 1
        return 3 * distance**2 / (2000**3 - 100**3) * phases * np.exp(-((optimal - snr) ** 2) / 2)

    expected = np.log(
        quad(integrand, 100, 2000, points=[np.clip(horizon / snr, 102, 1999)], epsabs=0)[0]
    )
    row = round((snr - distances.LOWEST_SNR) / distances.SNR_STEP)
    assert table.values[row, column] == pytest.approx(expected, abs=0.005, rel=0.01 * (snr > 90))


@pytest.mark.parametrize("name", ["surrogate", "IMRPhenomXHM"])
def test_the_marginal_likelihood_is_the_mean_over_the_prior(name):
    """A faint signal, so that plain Monte Carlo over every averaged parameter converges."""
    observation, generator = observe(TRUTH | {"distance": 4100.0}), waveform(name)
    prior, rng = Prior(distance=(2000.0, 5000.0), time_window=0.02), np.random.default_rng(1)
    marginal = MarginalLikelihood(observation, generator, prior)
    assert bool(marginal.turns) == (name == "surrogate")
    fixed = {
        key: TRUTH[key]
        for key in (*INTRINSIC, *(() if marginal.turns else ("inclination", "coa_phase")))
    }
    bilby.core.utils.random.seed(0)
    averaged = [key for key in TRUTH if key not in fixed]
    keys = [outputs.BILBY_NAMES.get(key, key) for key in averaged]
    drawn = outputs.bilby_priors(prior, GPS).sample_subset(keys, 200_000)
    sources = fixed | {key: drawn[theirs] for key, theirs in zip(averaged, keys, strict=True)}
    if not marginal.turns:
        generator = Remembered(
            generator.domain, *generator.frequency_domain(fixed, observation.frequencies)
        )
        marginal.waveform = generator
    plain = Likelihood(observation, generator).log_ratio(sources)
    copies = {key: np.full(1500, value) for key, value in fixed.items()}
    found = marginal(copies, rng)
    weights, ours = np.exp(plain - logsumexp(plain)), np.exp(found[:, 0] - logsumexp(found[:, 0]))
    error = np.linalg.norm(weights)
    assert error < 0.1 and logsumexp(plain) > np.log(len(plain))
    assert logsumexp(found[:, 0], b=1 / len(found)) == pytest.approx(
        logsumexp(plain, b=1 / len(plain)), abs=4 * error
    )
    completed = marginal.completed(copies, found, rng)
    mean = ours @ Likelihood(observation, generator).log_ratio(completed)
    assert mean == pytest.approx(weights @ plain, abs=0.15 + 6 * error)


@attrs.frozen
class Remembered:
    """One source's waveform at any distance, without the time that LAL takes."""

    domain: object
    plus: np.ndarray
    cross: np.ndarray

    def frequency_domain(self, parameters, frequencies):
        distance = parameters.get("distance", np.ones(len(parameters["mass1"])))[:, None]
        return self.plus * (1 / distance), self.cross * (1 / distance)


@pytest.mark.parametrize("spins", ["isotropic", "uniform"])
def test_the_prior_is_bilbys(spins):
    prior, rng = Prior((6.0, 60.0), (8.0, 30.0), 5.0, 0.8, spins), np.random.default_rng(0)
    bilby.core.utils.random.seed(0)
    expected = outputs.bilby_priors(prior, GPS).sample(4000)
    box = rng.uniform([np.log(8), 0.2, -0.8, -0.8], [np.log(30), 1, 0.8, 0.8], (200_000, 4))
    density = np.exp(coordinates.log_prior(prior, box))
    for points in (
        rng.choice(box, 3000, p=density / density.sum()),
        coordinates.draw(prior, 3000, 4, rng),
    ):
        ours = {
            "chirp_mass": np.exp(points[:, 0]),
            "mass_ratio": points[:, 1],
            "chi_2": points[:, 3],
        }
        ours["chi_1"] = coordinates.sources_at(points)["spin1z"]
        assert min(ks_2samp(values, expected[name]).pvalue for name, values in ours.items()) > 1e-3
