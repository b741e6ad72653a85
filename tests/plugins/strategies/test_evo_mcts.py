import math

import attrs
import numpy as np
import pytest

from chirpsmith.discovery.records import Result, Score, Status
from chirpsmith_plugins.strategies.tree import Tree, draw_by_rank
from tests.support.scripted import last_calls, numbers, of, scripted


def search(fitness=float, requests=60, **settings):
    return scripted("evo-mcts", fitness, requests, **settings)


def tree_of(*children):
    """A tree from (parent's number or None, fitness), numbered from 0."""
    tree = Tree(top_size=10)
    for number, (parent, fitness) in enumerate(children):
        result = Result(number, Status.SCORED, score=Score(fitness, 0))
        tree.add(result, tree.root if parent is None else tree.nodes[parent])
    return tree


def test_the_schedule_of_operators():
    _, history = search(requests=29)
    assert [result.request.operator for result in history] == [
        *("summary", *["variant"] * 8, "PM1", "PM2"),
        *(*["PC"] * 5, "SC", "PM1", "PM2"),  # no path yet at depth 1
        *(*["PC"] * 5, "PWC1", "PWC2", "SC", "PM1", "PM2"),
    ]
    assert [r.request.tree_parent for r in history] == [None] * 11 + [11] * 8 + [19] * 10


def test_a_descent_has_88_slots_and_the_next_starts_from_the_root():
    strategy, history = search(requests=101)
    depths = [strategy.tree.nodes[r.request.tree_parent].depth for r in history[11:]]
    assert depths[:88] == sorted(depths[:88]) and depths[87:] == [9, 1, 1]


def test_each_operator_draws_the_programs_that_it_should():
    strategy, history = search(lambda n: 10 + math.sin(n) + n / 20, 150)
    nodes = strategy.tree.nodes
    for result in of(history, "PC"):
        expanded, sibling = (nodes[number] for number in numbers(result))
        assert expanded.program.number == result.request.tree_parent
        assert sibling is not expanded and sibling.parent is expanded.parent
    for result in of(history, "PWC1"):
        node = nodes[result.request.tree_parent]
        path = result.request.context["path"]
        assert {(p.number, depth) for p, depth in path} == {
            (n.program.number, n.depth) for n in [node, *node.ancestors()][:-1]
        }
        assert [p.fitness for p, _ in path] == sorted(p.fitness for p, _ in path)
    for result in of(history, "SC"):
        assert all(nodes[n].parent is nodes[numbers(result)[0]] for n in numbers(result)[1:])
    for result in of(history, "PM1") + of(history, "PM2"):
        elite = max(
            (n.program for k, n in nodes.items() if k < result.number), key=lambda p: p.fitness
        )
        assert numbers(result)[0] == elite.number
        assert 2 <= len(set(numbers(result))) == len(numbers(result)) <= 6


def test_the_reference_codes_path_is_a_switch():
    strategy, history = search(path_is_children=True)
    result = of(history, "PWC1")[0]
    children = [n.program.number for n in strategy.tree.nodes[result.request.tree_parent].children]
    assert set(numbers(result)[1:]) <= set(children)


def test_a_score_that_repeats_the_top_sets_stays_out_of_the_tree():
    strategy, _ = search(lambda n: 1.0 + 1e-8 * n)
    assert list(strategy.tree.nodes) == [0]


def test_a_nodes_value_is_its_best_childs_and_can_fall():
    tree = tree_of((None, 9.0), (None, 5.0), (0, 2.0), (0, 3.0))
    assert [(n.value, n.visits) for n in (tree.root, tree.nodes[0])] == [(5, 5), (3, 3)]


def test_uct_trades_value_against_visits():
    tree = tree_of((None, 8.0), (None, 9.0), (0, 10.0), (0, 1.0), (0, 2.0))
    balance = 0.1 / (math.sqrt(math.log(7)) - math.sqrt(math.log(7) / 4))
    chosen = [tree.select(tree.root, balance * factor).program.number for factor in (0.99, 1.01)]
    assert chosen == [0, 1]


def test_rank_weights():
    nodes, rng = (
        tree_of((None, 1.0), (None, 30.0), (None, 2.0)).root.children,
        np.random.default_rng(0),
    )
    drawn = [draw_by_rank(rng, nodes, 1)[0].program.number for _ in range(6000)]
    expected = np.array([1 / 6, 1 / 4, 1 / 5])
    assert np.bincount(drawn) / 6000 == pytest.approx(expected / expected.sum(), abs=0.015)


def prompts(**settings):
    return last_calls(search(**settings)[1])


def test_the_calls_of_each_operator():
    calls = prompts()
    for operator in ("PC", "SC", "PWC1", "PWC2", "PM2"):
        reflection, program, description = calls[operator]
        assert [reflection[:2], description[:2]] == [
            ("reflector", "reflection"),
            ("generator", "description"),
        ]
        assert "<reflection>" in program[2]
        assert "Try a parabola." in program[2] and "parabola" not in reflection[2]
        assert ("# program" in reflection[2]) == (operator in ("PC", "PWC2"))
    assert [step for _, step, _ in calls["PM1"]] == ["program", "description"]
    assert "mathematics" in calls["PC"][1][2]


def test_reflection_and_knowledge_can_be_switched_off():
    calls = [call for made in prompts(reflection=False, knowledge=False).values() for call in made]
    assert {role for role, _, _ in calls} == {"generator"}
    assert not any("parabola" in text for _, _, text in calls)


@pytest.mark.parametrize(("error", "level"), [(0.01, False), (10.0, True)])
def test_the_reflector_is_not_asked_to_explain_noise(error, level):
    result = of(search()[1], "PC")[0]
    pair = [attrs.evolve(p, score=Score(p.fitness, error)) for p in result.request.parents]
    noisy = attrs.evolve(result, request=attrs.evolve(result.request, parents=tuple(pair)))
    question = last_calls([noisy])["PC"][0][2]
    assert ("within the noise" in question) == level != ("Why does the stronger" in question)
