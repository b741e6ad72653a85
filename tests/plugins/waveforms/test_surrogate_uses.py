"""The surrogate inside PyCBC, Bilby, banks and data sets."""

import subprocess
import sys

import numpy as np
import pytest

import chirpsmith
from chirpsmith.errors import SettingsError
from chirpsmith_plugins.pipelines.matched_filter.bank import BankSettings
from chirpsmith_plugins.waveforms.surrogate import adapters

SOURCE = {"mass1": 36.0, "mass2": 29.0, "spin1z": 0.3, "distance": 400.0, "inclination": 0.9}


def test_pycbc_offers_it_as_an_approximant():
    from pycbc.filter import match
    from pycbc.waveform import get_fd_waveform, get_td_waveform

    ours, theirs = (
        get_fd_waveform(approximant=name, delta_f=0.25, f_lower=25, coa_phase=1.0, **SOURCE)[1]
        for name in ("ChirpsmithIMRPhenomD", "IMRPhenomD")
    )
    assert len(ours) == len(theirs) and ours.epoch == theirs.epoch
    assert np.linalg.norm(ours - theirs) < 0.005 * np.linalg.norm(theirs)
    ours, theirs = (
        get_td_waveform(approximant=name, delta_t=1 / 4096, f_lower=20, **SOURCE)[0]
        for name in ("ChirpsmithSEOBNRv4", "SEOBNRv4_opt")
    )
    assert float(ours.start_time) == pytest.approx(float(theirs.start_time), abs=0.01)
    for each in (ours, theirs):
        each.resize(8192)
    assert match(ours * 1e20, theirs * 1e20, subsample_interpolation=True)[0] > 0.995
    with pytest.raises(SettingsError, match="masses from 5"):
        get_td_waveform(
            approximant="ChirpsmithSEOBNRv4", delta_t=1e-3, f_lower=20, mass1=1, mass2=1
        )


def test_what_pycbc_imports_is_light():
    script = f"import sys, {adapters.__name__}; print({{'numpy', 'chirpsmith'}} & {{*sys.modules}})"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_bilby_takes_it_as_a_source_model():
    import bilby

    source = {"chirp_mass": 28.0, "mass_ratio": 0.7, "chi_1": 0.3, "chi_2": -0.4, "phase": 1.0}
    source |= {"luminosity_distance": 400.0, "theta_jn": 2.0}
    ours, theirs = (
        bilby.gw.WaveformGenerator(
            duration=4,
            sampling_frequency=2048,
            frequency_domain_source_model=model,
            waveform_arguments={
                "waveform_approximant": "IMRPhenomD",
                "catch_waveform_errors": True,
            },
        )
        for model in (adapters.bilby_source_model, bilby.gw.source.lal_binary_black_hole)
    )
    for name, expected in theirs.frequency_domain_strain(source).items():
        found = ours.frequency_domain_strain(source)[name]
        assert np.linalg.norm(found - expected) < 0.005 * np.linalg.norm(expected)
    assert ours.frequency_domain_strain(source | {"chi_1": 0.95}) is None


def test_a_bank_is_clipped_to_its_domain_and_says_so(notices):
    settings = BankSettings(masses=(17.0, 200.0), minimal_match=0.8, waveform={"name": "surrogate"})
    templates = settings.bank.templates
    assert "masses from 17 to 150 and mass ratios up to 8 and spins up to 0.9" in notices[0]
    assert templates["mass1"].max() <= 150 and (templates["mass1"] <= 8 * templates["mass2"]).all()


def test_injections_are_clipped_and_are_as_loud_as_pycbcs(tmp_path, notices):
    def injections(folder, dataset, **waveform):
        made = chirpsmith.simulate(
            tmp_path / folder,
            hours=0.05,
            dataset=dataset,
            workers=1,
            settings={"waveform": waveform},
        )
        return made.truth().injections.table

    ours, theirs = (
        injections("a", 1, name="surrogate"),
        injections("b", 1, approximant="IMRPhenomD"),
    )
    assert ours["optimal_snr"] == pytest.approx(theirs["optimal_snr"], rel=2e-3) and not notices
    assert abs(injections("c", 2, name="surrogate")["spin1z"]).max() <= 0.9
    assert notices == ["The waveform limits the injections to spins up to 0.9."]
