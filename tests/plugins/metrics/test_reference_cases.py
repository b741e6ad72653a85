"""Events from real programs, scored once by the challenge's own script."""

import h5py
import pytest

import chirpsmith
from chirpsmith.gw.datasets import DataSet, Findings
from chirpsmith.gw.triggers import read_events


def files(case, name):
    return [case / f"{name}-{side}.hdf" for side in ("fg", "bg")]


@pytest.mark.parametrize("name", ["honest", "no-signal"])
def test_mlgwsc1_matches_the_challenges_script(scoring_case, name):
    findings = Findings(*map(read_events, files(scoring_case, name)), 43_200)
    curve = chirpsmith.load("metric", "mlgwsc1").curve(findings, DataSet(scoring_case).truth())
    with h5py.File(scoring_case / f"{name}-official.hdf") as official:
        assert set(official) == set(curve)
        for key, values in curve.items():
            assert values == pytest.approx(official[key][()], rel=1e-9, abs=0)


@pytest.mark.parametrize(
    ("name", "metric", "key", "expected"),
    [
        ("honest", "mlgwsc1", "distance_mpc", [1766.7, 1851.3, 1932.0]),
        ("honest", "sensitivity", "distance_with_chance_mpc", [1766.7, 1851.3, 1932.0]),
        ("no-signal", "mlgwsc1", "distance_mpc", [2330.6] * 3),
        ("no-signal", "sensitivity", "distance_with_chance_mpc", [0, 0, 448.9]),
    ],
)
def test_only_the_challenges_score_is_earned_without_signals(
    scoring_case, name, metric, key, expected
):
    result = chirpsmith.score(
        scoring_case, events=files(scoring_case, name), metric=metric, far=[60, 240, 1000]
    )
    assert result.details[key] == pytest.approx(expected, abs=0.06)
