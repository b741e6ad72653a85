"""`infer` from strain to results. The noise is simulated; tests/journeys has GW150914."""

import bilby
import numpy as np
import pytest
from scipy.stats import ks_2samp

import chirpsmith
from chirpsmith.errors import DataError, SettingsError
from chirpsmith_plugins.inference import mcmc
from chirpsmith_plugins.inference.estimating import infer
from chirpsmith_plugins.inference.posterior import UnreliableError
from tests.support import injections

GPS = injections.START + 16.0
TRUTH = injections.LOUD | {"tc": GPS - 0.03, "distance": 2200.0}
HEAVY = {"prior.chirp_mass": (15, 60)}


@pytest.fixture(scope="module")
def strain():
    return injections.strain_with(TRUTH, 32, 3)


def test_a_quick_p_p_test():
    limits = {"masses": (20.0, 80.0), "chirp_mass": (25.0, 45.0), "distance": (1200.0, 2500.0)}
    runs = [injections.ranks(n, limits, {"inference.max_steps": 75}, 32) for n in range(8)]
    assert injections.p_values([ranks for ranks, _ in runs])[1] > 0.01


def test_unconverged_chains_fail_and_are_kept(strain, tmp_path):
    out = tmp_path / "short.hdf5"
    with pytest.raises(UnreliableError, match=r"not converged.*autocorrelation times"):
        infer(strain, GPS, out=out, workers=1, settings=HEAVY | {"inference.max_steps": 40})
    assert not bilby.read_in_result(str(out)).meta_data["chirpsmith"]["converged"]


def test_r_hat_sees_ensembles_that_disagree():
    first, second = np.random.default_rng(0).normal(size=(2, 100, 48, 3))
    assert mcmc.r_hat([first, second]) < 1.002 < mcmc.MOST_R_HAT < mcmc.r_hat([first, second + 0.3])


def test_sbi_agrees_with_mcmc_and_refuses_what_it_was_not_trained_for(strain, tmp_path):
    pytest.importorskip("sbi")
    model, small = (
        tmp_path / "sbi.npz",
        {"simulations": 2000, "epochs": 8, "templates": 16, "validation": 60},
    )
    settings = {"training": small, "prior.chirp_mass": (20, 36), "prior.max_mass_ratio": 4}
    report = chirpsmith.train("sbi", model, workers=1, settings=settings)
    assert min(report["coverage_of_90%_intervals"].values()) > 0.75  # 60 draws scatter by 0.04
    shared = {"prior.chirp_mass": (20, 36), "prior.max_mass_ratio": 4, "inference.samples": 400}
    options = {"method": "sbi", "workers": 1}
    neural = infer(strain, GPS, **options, settings=shared | {"inference.model": model})
    chains = infer(strain, GPS, workers=1, settings=shared)
    assert neural.diagnostics["efficiency"] > 0.01
    for name in ("chirp_mass", "mass_ratio", "chi_eff", "distance"):
        assert ks_2samp(neural.samples[name], chains.samples[name]).statistic < 0.1
    assert chains.samples["distance"].min() < TRUTH["distance"] < chains.samples["distance"].max()
    shared["inference.model"] = model
    strict = {"inference.min_efficiency": 0.99, "inference.samples": 100}
    with pytest.raises(UnreliableError, match="sample efficiency is"):
        infer(strain, GPS, **options, settings=shared | strict)
    heavier = injections.strain_with(TRUTH | {"mass1": 60.0, "mass2": 55.0}, 32, 3)
    with pytest.raises(UnreliableError, match="trained for chirp masses from 20 to 36"):
        infer(heavier, GPS, **options, settings=shared | HEAVY)


def test_a_long_signal_in_short_strain_starts_higher_and_a_wide_prior_is_clipped(notices):
    gps = injections.START + 6.5
    light = TRUTH | {"mass1": 11.0, "mass2": 8.0, "distance": 700.0, "tc": gps}
    settings = {"prior": {"chirp_mass": (7.5, 9), "max_spin": 0.99}, "inference.max_steps": 30}
    with pytest.raises(UnreliableError) as raised:
        infer(injections.strain_with(light, 32, 4), gps, workers=1, settings=settings)
    assert notices[0] == "The waveform limits the prior to spins up to 0.9."
    assert "only 5 s of strain" in notices[1]
    answer = raised.value.posterior.as_json()
    assert answer["band_hz"][0] > 24 and answer["median"]["chirp_mass"] == pytest.approx(
        8.15, abs=0.1
    )


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({"gps": GPS + 100}, DataError, "needs 16 s of good strain"),
        ({"gps": GPS + 14}, DataError, "3 s after"),
        ({"gps": np.nan}, DataError, "needs 16 s"),
        ({"method": "nuts"}, SettingsError, "Known: mcmc, sbi"),
        ({"out": "result.txt"}, SettingsError, "must end in .json"),
        ({"device": "cuda"}, SettingsError, "mcmc runs on the CPU"),
        ({"settings": {"prior.masses": (1, 3)}}, SettingsError, "none of the prior"),
        ({"settings": {"prior.distance": (9, 3)}}, SettingsError, "two rising"),
        ({"settings": {"inference.conditioning.low": 15}}, SettingsError, "Lower waveform.f_lower"),
    ],
)
def test_bad_input_is_refused(strain, options, error, cause):
    with pytest.raises(error, match=cause):
        infer(strain, **{"gps": GPS} | options)


def test_no_picture_is_overwritten(strain, tmp_path):
    (tmp_path / "result_corner.png").write_text("mine")
    with pytest.raises(DataError, match="--force"):
        infer(strain, GPS, out=tmp_path / "result.json")
