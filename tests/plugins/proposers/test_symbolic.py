import numpy as np
import pytest

import chirpsmith
from chirpsmith import testing
from chirpsmith.discovery.records import Intent, Request, Result, Status, Workbench
from chirpsmith_plugins.proposers.symbolic.formula import Formula
from chirpsmith_plugins.proposers.symbolic.grammar import Grammar
from tests.support.toy import Curve

proposer = chirpsmith.load("proposer", "symbolic")
TOY = Curve().task()


def child(task, intent, *sources, seed=0):
    parents = tuple(Result(0, Status.SCORED, source) for source in sources)
    bench = Workbench(task, np.random.default_rng(seed), ask=None)
    return proposer.propose(Request("any", intent, 0, parents), bench).source


def run(source, name, *arguments):
    namespace = {}
    exec(source, namespace)
    return namespace[name](*arguments)


def test_the_contract():
    for task in (TOY, chirpsmith.load("problem", "pipeline").task()):
        testing.check_proposer(proposer, task)


@pytest.mark.parametrize(
    "body",
    [
        "y = x * x\n    y = y + 2.0 * y\n    unused = 1\n    return np.sqrt(y) + y",
        "n = 0.0\n    for k in range(3):\n        n += k\n    x = x + n\n    return x * x",
        "k = 5.0\n    return sum([k * x for k in (1.0, 2.0)]) + k",
        "if x > 1:\n        return helper(x)\n    else:\n        return 0.0",
    ],
)
def test_reading_and_writing_keeps_what_a_program_does(body):
    source = f"import numpy as np\ndef helper(v):\n    return 3.0 * v\ndef fit(x):\n    {body}\n"
    rewritten = Formula.read(source, ["fit"]).write(Grammar(TOY.vocabulary))
    assert run(rewritten, "fit", 1.7) == run(source, "fit", 1.7)
    assert "unused" not in rewritten


def test_tuning_changes_only_constants():
    tuned = [
        run(child(TOY, Intent.TUNE, TOY.seed, seed=s), "fit", np.arange(1.0, 4)) for s in range(9)
    ]
    assert all(y[0] != 1 and y == pytest.approx(y[0] * np.arange(1, 4)) for y in tuned)


def test_crossing_brings_in_a_part_of_the_second_parent():
    donor = "import numpy as np\ndef fit(x):\n    return np.sqrt(x * x)\n"
    children = [child(TOY, Intent.CROSS, TOY.seed, donor, seed=seed) for seed in range(20)]
    assert sum("x * x" in source for source in children) > 15


@pytest.mark.parametrize("given", ["whitened", "raw"])
def test_generations_of_edits_stay_short_readable_programs_that_run(given):
    task = chirpsmith.load("problem", "pipeline", input=given).task()
    strain = np.random.default_rng(0).standard_normal((2, 16 * 1024))
    line, ran = [task.seed] * 2, 0
    for seed in range(120):
        source = child(task, list(Intent)[seed % 4], line[-1], line[len(line) // 2], seed=seed)
        assert len(source.splitlines()) < 60 and max(map(len, source.splitlines())) <= 100
        try:
            with np.errstate(all="ignore"):
                run(source, "pipeline", *strain, 1e9 + np.arange(16 * 1024) / 1024)
        except ValueError:  # a constant has left its range, or a track was divided by zero
            continue
        line.append(source)
        ran += 1
    assert ran > 100


def test_ranking_programs_keep_one_short_step_to_a_line():
    task = chirpsmith.load("problem", "ranking").task()
    line = [task.seed] * 2
    for seed in range(200):
        line.append(child(task, list(Intent)[seed % 4], line[-1], line[len(line) // 2], seed=seed))
        assert max(map(len, line[-1].splitlines())) <= 110


def test_operators_outside_the_vocabulary_are_swapped():
    source = "def fit(x):\n    return x - 2\n"
    children = {child(TOY, Intent.MUTATE, source, seed=seed) for seed in range(60)}
    assert any("x / 2" in each or "x * 2" in each or "x + 2" in each for each in children)
