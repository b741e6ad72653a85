import json

import pytest

import chirpsmith
from chirpsmith.cli.main import main
from chirpsmith.errors import DataError, SettingsError
from tests.support import lal_truth

pytest.importorskip("torch")

SMALL = {"waveforms": 512, "steps": 100, "banks": 2, "validation": 10, "lightest": 20}
SMALL |= {"max_mass_ratio": 3, "max_spin": 0.5, "approximant": "IMRPhenomXAS"}


def test_another_approximant_is_fitted_with_its_own_conventions(tmp_path, capsys):
    out, words = tmp_path / "xas.npz", [f"--set=training.{key}={v}" for key, v in SMALL.items()]
    with pytest.raises(SystemExit, match="0"):
        main(["train", "surrogate", "--out", str(out), "--workers", "1", "--json", *words])
    report = json.loads(capsys.readouterr().out)
    assert report["mismatch"]["worst"] < 1e-4 and report["mismatch_in_time_domain"]["worst"] < 1e-4
    generator = chirpsmith.load("waveform", "surrogate", model=str(out))
    assert generator.domain.mass == (20, 150) and generator.domain.max_spin == 0.5
    source = {"mass1": 50.0, "mass2": 25.0, "spin1z": 0.4, "coa_phase": 0.7}
    hertz, truth = lal_truth.spectrum("IMRPhenomXAS", source)
    assert (
        abs(generator.frequency_domain(source, hertz)[0][0] - truth).max() < 0.01 * abs(truth).max()
    )
    with pytest.raises(DataError, match="--force"):
        chirpsmith.train("surrogate", out)


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("surogate", {}, "Did you mean 'surrogate'"),
        (
            "surrogate",
            {"settings": {"training.approximant": "IMRPhenomXHM"}},
            "beyond the dominant",
        ),
        ("surrogate", {"settings": {"training.approximant": "IMRPhenmD"}}, "Did you mean"),
        ("surrogate", {"settings": {"training.bank": 2}}, "Did you mean 'training.banks'"),
        ("surrogate", {"device": "tpu"}, "Unknown device"),
    ],
)
def test_what_cannot_be_trained_is_refused_and_leaves_nothing(tmp_path, name, options, cause):
    with pytest.raises(SettingsError, match=cause):
        chirpsmith.train(name, tmp_path / "model.npz", **options)
    assert not list(tmp_path.iterdir())


def test_a_model_of_the_inspiral_alone_gives_only_spectra(tmp_path, notices):
    out, settings = (
        tmp_path / "f2.npz",
        SMALL | {"approximant": "TaylorF2", "steps": 50, "banks": 1},
    )
    report = chirpsmith.train("surrogate", out, workers=1, settings={"training": settings})
    assert report["mismatch"]["worst"] < 1e-3 and "no ringdown" in notices[0]
    with pytest.raises(SettingsError, match="only spectra"):
        chirpsmith.load("waveform", "surrogate", model=str(out)).time_domain({}, [0])
