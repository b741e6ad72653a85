import attrs
import numpy as np

import chirpsmith
from chirpsmith.discovery.records import Result, Score, Status, Turn
from tests.support.scripted import last_calls, numbers, of, operators, scripted


def search(fitness=float, requests=62, **settings):
    return scripted("reevo", fitness, requests, **settings)[1]


def test_the_schedule_of_operators():
    generation = ["crossover"] * 10 + ["memory"] + ["mutation"] * 5
    assert operators(search()) == ["sample"] * 30 + generation * 2


def test_children_replace_the_population_and_the_elite_lives_on():
    history = search(lambda n: 100.0 if n == 7 else float(n), 30 + 16 * 12)
    drawn = set()
    for result in of(history, "crossover"):
        stronger, weaker = result.request.parents
        assert stronger.fitness > weaker.fitness
        generation = (result.number - 31) // 16
        born = range(15 + 16 * generation, 31 + 16 * generation) if generation else range(1, 31)
        assert set(numbers(result)) <= {*born, 7}
        drawn |= {(generation > 0, number) for number in numbers(result)}
    assert (True, 7) in drawn


def test_mutation_takes_the_elite_as_it_stands_after_the_crossovers():
    assert [numbers(result) for result in of(search(), "mutation")] == [[40]] * 5 + [[56]] * 5


def test_without_an_unequal_pair_it_mutates_the_elite():
    for fitness in (lambda n: 1.0, lambda n: None if n else 1.0):
        history = search(fitness, 40)
        assert operators(history[30:]) == ["mutation"] * 10 and numbers(history[-1]) == [0]


def test_black_box_crosses_only_what_beats_the_seed():
    history = search(lambda n: float(n or 25), 40, black_box=True)
    assert min(n for result in of(history, "crossover") for n in numbers(result)) > 25


def test_hints_become_the_memory_that_mutation_and_the_next_memory_see():
    strategy = chirpsmith.load("strategy", "reevo", initial=2, population=2)
    strategy.tell(Result(0, Status.SCORED, "seed", score=Score(0, 0)))
    history = []
    for number in range(1, 11):
        request = strategy.ask(Turn(number, np.random.default_rng(number), 0))
        notes = {step.yields: f"{step.yields} {number}" for step in request.steps}
        result = Result(number, Status.NOTE, notes=notes, request=request)
        if request.intent:
            result = attrs.evolve(result, source="", status=Status.SCORED, score=Score(number, 0))
        history.append(result)
        strategy.tell(result)
    first, second = (last_calls([result])["memory"][0][2] for result in of(history, "memory"))
    assert "parabola" in first and "reflection 3" in first and "reflection 4" in first
    assert "memory 5" in second and "reflection 7" in second
    assert "parabola" not in second and "reflection 3" not in second
    assert "memory 9" in last_calls(history)["mutation"][0][2]


def test_the_calls_of_each_operator():
    calls = last_calls(search())
    assert {name: [call[:2] for call in made] for name, made in calls.items()} == {
        "sample": [("generator", "program")],
        "crossover": [("reflector", "reflection"), ("generator", "program")],
        "memory": [("reflector", "memory")],
        "mutation": [("generator", "program")],
    }
    assert "<reflection>" in calls["crossover"][1][2]
    assert not any("Fitness" in call[2] for made in calls.values() for call in made)
    plain = last_calls(search(reflection=False, knowledge=False)).values()
    assert not any(role == "reflector" or "parabola" in text for m in plain for role, _, text in m)
