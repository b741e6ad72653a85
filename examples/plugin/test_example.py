import sys

import numpy as np
import pytest
from chirpsmith_example.tsp import NEAREST_NEIGHBOUR, drive

from chirpsmith import load, testing
from chirpsmith.discovery.settings import DataSettings
from chirpsmith.errors import ProgramError

SQUARE = [np.array([[[0.0, 0], [0, 1], [1, 1], [1, 0]]] * 2)]


def tours(*order):
    return [np.array([order] * 2)]


def test_the_contracts():
    testing.check_problem(load("problem", "tsp"))
    testing.check_metric(
        load("metric", "tour-length"), tours(0, 1, 2, 3), tours(0, 2, 1, 3), SQUARE
    )
    testing.check_strategy(load("strategy", "hill-climb"))
    testing.check_proposer(load("proposer", "nudge"), load("problem", "tsp").task())
    testing.check_llm(load("llm", "command", words=[sys.executable, "-c", "print(input())"]))
    testing.check_pipeline(load("pipeline", "power-product"))
    testing.check_waveform(load("waveform", "lensed"))


def test_a_tour_that_skips_a_city_has_no_score():
    with pytest.raises(ProgramError, match="each city once"):
        load("metric", "tour-length").score(tours(0, 1, 1, 3), SQUARE)


@pytest.mark.parametrize(
    ("maps", "split", "published"),
    [
        (64, "train", [7.0044]),
        (64, "test", [4.4466, 6.8919, 9.6508, 13.4248]),
        (1000, "test", [4.4797, 6.9593, 9.7056, 13.4607]),
    ],
)
def test_the_nearest_neighbour_has_its_known_lengths(maps, split, published):
    metric, namespace = load("metric", "tour-length"), {}
    data = load("problem", "tsp", test_maps=maps).splits(DataSettings(), metric, 1)[split]
    exec(NEAREST_NEIGHBOUR, namespace)
    outputs = [drive(namespace["select_next_node"], data.inputs(i)) for i in range(len(data))]
    lengths = metric.score(*data.assemble(outputs)).details["mean_length"]
    assert [round(length, 4) for length in lengths.values()] == published
