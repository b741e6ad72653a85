import math

from tests.support.scripted import last_calls, numbers, of, operators, scripted


def search(fitness=float, requests=60, **settings):
    return scripted("mcts-ahd", fitness, requests, **settings)


def test_the_schedule_of_operators():
    _, history = search(requests=28)
    expansion = ["e2", "m1", "m1", "m2", "m2", "s1"]
    assert operators(history) == [
        *("i1", "e1", "e1", "e1"),
        *expansion[:-1],  # no path yet at depth 1
        *expansion * 3,
        "e1",  # the root has 28 visits and 4 children
    ]
    parents = [None] * 4 + [4] * 5 + [9] * 6 + [15] * 6 + [21] * 6 + [None]
    assert [result.request.tree_parent for result in history] == parents


def test_a_node_is_widened_when_the_root_of_its_visits_passes_its_children():
    strategy, history = search(requests=200)
    under_four = [result for result in history if result.request.tree_parent == 4]
    assert operators(under_four[5:]) == ["e2"] * len(under_four[5:])
    # Node 4 has 1 + 5 + 6 * 5 visits after five more expansions below it, and so room for a sixth.
    assert under_four[5].number == 4 + 5 + 6 * 5 + 3
    assert len(strategy.tree.root.children) in (13, 14)


def test_widening_does_not_change_the_child_that_was_picked():
    strategy, history = search(lambda n: 1000.0 if n == 28 else float(n), 35)
    branches = [strategy.tree.nodes[result.number].line()[-1].number for result in history[28:]]
    assert branches == [4] * 6 + [28]


def test_nodes_at_the_depth_limit_are_expanded_but_their_children_are_not():
    strategy, history = search(requests=100, max_depth=3)
    expanded = {result.request.tree_parent for result in history} - {None}
    assert max(strategy.tree.nodes[number].depth for number in expanded) == 3
    assert max(node.depth for node in strategy.tree.nodes.values()) == 4


def test_each_operator_draws_the_programs_that_it_should():
    strategy, history = search(lambda n: 10 + math.sin(n) + n / 20, 300)
    nodes = strategy.tree.nodes
    assert {len(numbers(result)) for result in of(history, "e1")} == {1, 2, 3, 4, 5}
    assert any(nodes[n].depth > 1 for result in of(history, "e1") for n in numbers(result))
    for result in of(history, "e2"):
        expanded, partner = numbers(result)
        earlier = sorted(range(1, result.number), key=lambda n: -history[n - 1].fitness)
        assert expanded == result.request.tree_parent != partner and partner in earlier[:10]
    for result in of(history, "m1") + of(history, "m2"):
        assert numbers(result) == [result.request.tree_parent]
    for result in of(history, "s1"):
        path = result.request.context["path"]
        assert {p.number for p in path} == {n.number for n in nodes[numbers(result)[0]].line()}
        assert [p.fitness for p in path] == sorted(p.fitness for p in path)


def test_an_initial_node_is_asked_for_until_it_is_valid_and_new():
    strategy, history = search({1: None, 2: 1.0, 3: 1.0, 4: 2.0, 5: 3.0, 6: 4.0}.get, 7)
    assert operators(history) == ["i1", "i1", "e1", "e1", "e1", "e1", "e2"]
    assert list(strategy.tree.nodes) == [2, 4, 5, 6]


def test_equal_scores_enter_the_tree_below_the_roots_children():
    strategy, _ = search(lambda n: float(min(n, 4)), 9)
    assert len(strategy.tree.nodes[4].children) == 5


def test_it_takes_the_seed_and_knowledge_only_when_asked():
    strategy, history = search()
    calls = last_calls(history)
    assert 0 not in strategy.tree.nodes and "# program" not in calls["i1"][0][2]
    for made in calls.values():
        assert [call[:2] for call in made] == [
            ("generator", "program"),
            ("generator", "description"),
        ]
        assert "parabola" not in made[0][2]
    strategy, history = search(use_seed=True, knowledge=True)
    first = last_calls(history)["i1"][0][2]
    assert 0 in strategy.tree.nodes and "# program 0" in first and "parabola" in first
