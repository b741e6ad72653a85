from collections import Counter

import numpy as np
import pytest
import scipy.stats

from tests.support.scripted import last_calls, numbers, operators, scripted


def test_scores_change_nothing():
    rising, falling = (scripted("random", fitness)[1] for fitness in (float, lambda n: -n))
    assert list(map(numbers, rising)) == list(map(numbers, falling))
    assert operators(rising) == operators(falling)
    assert not any("Fitness" in made[0][2] for made in last_calls(rising).values())


def test_operators_and_parents_are_uniform():
    _, history = scripted("random", requests=2000)
    assert list(Counter(operators(history)).values()) == pytest.approx([500] * 4, abs=70)
    places = [(numbers(result)[0] + 0.5) / result.number for result in history]
    assert scipy.stats.kstest(np.array(places), "uniform").pvalue > 0.01


def test_it_builds_only_on_programs_that_ran():
    _, history = scripted("random", lambda n: None if n % 2 else 1.0)
    assert not any(number % 2 for result in history for number in numbers(result))


def test_without_the_walk_each_program_comes_from_the_seed():
    _, history = scripted("random", walk=False)
    assert {(result.request.operator, *numbers(result)) for result in history} == {("create", 0)}
