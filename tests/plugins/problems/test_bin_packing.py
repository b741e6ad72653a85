import numpy as np
import pytest

import chirpsmith
from chirpsmith import testing
from chirpsmith.discovery.settings import DataSettings
from chirpsmith.errors import ProgramError
from chirpsmith_plugins.problems.bin_packing.problem import BEST_FIT, FIRST_FIT
from chirpsmith_plugins.problems.bin_packing.streams import Stream, Streams, drive

PROBLEM, METRIC = (
    chirpsmith.load("problem", "bin-packing"),
    chirpsmith.load("metric", "excess-bins"),
)
SMALL = Streams([Stream(np.random.default_rng(0).integers(10, 70, 200), (100,))])


def score(priority, split=SMALL):
    outputs = [drive(priority, split.inputs(index)) for index in range(len(split))]
    return METRIC.score(*split.assemble(outputs))


def test_the_contracts():
    testing.check_problem(PROBLEM)
    testing.check_metric(METRIC, [10, 11], [12, 14], [("small", 10), ("small", 10)])


@pytest.mark.parametrize(
    ("source", "known"),
    [
        (BEST_FIT, [4.77, 4.31, 4.05, 0.25, 0.55, 0.47]),
        (FIRST_FIT, [5.02, 4.65, 4.36, 0.25, 0.55, 0.5]),
    ],
    ids=["best fit", "first fit"],
)
def test_the_baselines_have_their_known_excess(source, known):
    namespace = {}
    exec(source, namespace)
    found = score(namespace["priority"], PROBLEM.splits(DataSettings(), METRIC, 1)["test"])
    assert [round(value, 2) for value in found.details["excess_percent"].values()] == known
    assert found.fitness == pytest.approx(-np.mean(known), abs=0.005)


def test_a_program_sees_unopened_bins_and_the_first_maximum_wins():
    seen = []
    inputs = {"items": np.array([60, 50, 30]), "capacities": np.array([100])}
    packed = drive(lambda item, room: seen.append(room.tolist()) or 0 * room, inputs)
    assert seen == [[100, 100, 100], [100, 100], [40, 50, 100]]
    assert packed["bins"].tolist() == [[0, 1, 0]]


@pytest.mark.parametrize("priority", [lambda item, room: 1.0, lambda item, room: room * np.nan])
def test_malformed_scores_are_refused(priority):
    with pytest.raises(ProgramError, match="one number for each bin"):
        score(priority)


def test_a_forged_packing_is_refused():
    everything_in_one = {"bins": np.zeros((1, 200), np.int64)}
    with pytest.raises(ProgramError, match="past its capacity"):
        SMALL.assemble([everything_in_one] * 2)
    with pytest.raises(ProgramError, match="malformed"):
        SMALL.assemble([{"bins": np.zeros((1, 3), np.int64)}] * 2)


def test_a_packing_that_knew_the_later_items_is_refused():
    ranks = [np.argsort(np.argsort(SMALL.inputs(index)["items"])) for index in (0, 1)]
    with pytest.raises(ProgramError, match="came after it"):
        SMALL.assemble([{"bins": rank[None]} for rank in ranks])
