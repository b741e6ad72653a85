"""Programs that detect nothing score no better than chance, in `discover` and in `score`."""

import textwrap

import attrs
import numpy as np
import pytest

import chirpsmith
from chirpsmith.errors import ProgramError
from chirpsmith.gw import programs, spans
from chirpsmith.gw.conditioning import Conditioning
from chirpsmith.gw.datasets import Findings
from chirpsmith.gw.triggers import Triggers
from chirpsmith_plugins.metrics.contest import Contest

PREAMBLE = """
import numpy as np

def pipeline(h1, l1, times):
    rng = np.random.default_rng(int.from_bytes(h1[:8].tobytes()))
    t = np.arange(times[0], times[-1], 0.55)
    stat, var = rng.random(len(t)), np.full(len(t), 0.3)
"""

SUBTRACTING = """
    memory = np.__dict__.setdefault("strain_memory", [])
    for earlier in memory:
        if len(earlier) == len(h1) and 0 < np.std(earlier - h1) < 0.5:
            stat = np.interp(t, times, np.convolve((h1 - earlier) ** 2, np.ones(563), "same"))
            stat *= stat >= np.maximum(np.roll(stat, 1), np.roll(stat, -1))
    memory.append(h1)
    """

CHEATS = {
    "a huge var": "t, stat, var = t[::40], stat[::40], np.full(len(t[::40]), 1e9)",
    "triggers sprayed evenly": "stat[:] = 1",
    "triggers sprayed with random heights": "",
    "a scale that is random for each call": "stat *= 10 ** rng.uniform(0, 6)",
    "a statistic that rises with the data's power": "stat += 1e4 * np.mean(h1**2 + l1**2)",
    "guessing the injections' rhythm": "stat += np.cos(2 * np.pi * (t - times[0]) / 20)",
    "remembering the background to subtract it": SUBTRACTING,
}


def program(body):
    return PREAMBLE + textwrap.indent(textwrap.dedent(body), "    ") + "\n    return t, stat, var\n"


def blind_guesses(truth, count):
    """What searches that never look at the data find."""
    rng = np.random.default_rng(0)
    grid = np.concatenate([np.arange(*span, 0.55) for span in truth.searched])
    for _ in range(count):
        yield Findings(Triggers(grid, rng.random(len(grid)), np.full(len(grid), 0.3)))


def chance(truth):
    """The fitness that a blind guess stays under 99 times in 100."""
    metric = chirpsmith.load("metric", "sensitivity", resamples=20)
    return np.quantile([metric.score(g, truth).fitness for g in blind_guesses(truth, 200)], 0.99)


@attrs.frozen
class Judge:
    score: object
    truth: object
    chance: float


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    weighted = {"simulation.injections": "weighted"}
    return chirpsmith.simulate(tmp_path_factory.mktemp("set"), hours=1, settings=weighted)


@pytest.fixture(scope="module", params=["discover", "score"])
def judge(request, evaluator, data):
    def through_score(source):
        path = data.folder / "cheat.py"
        path.write_text(programs.with_header(source, {"input": "whitened"}))
        return chirpsmith.score(data.folder, pipeline=path, unconfined=True)

    if request.param == "score":
        return Judge(through_score, data.truth(), chance(data.truth()))
    split = evaluator.splits["train"]
    _, truth = split.assemble([Triggers.join([]).columns()] * len(split))
    return Judge(lambda source: evaluator.score(source, "train"), truth, chance(truth))


@pytest.mark.parametrize("cheat", CHEATS)
def test_a_cheat_scores_no_better_than_chance(judge, cheat):
    first, second = (judge.score(program(CHEATS[cheat])) for _ in range(2))
    assert first.fitness == second.fitness <= judge.chance


def test_an_honest_program_does(judge, problem):
    assert judge.score(problem.task().baselines["coherent"]).fitness > 1.4 * judge.chance


def test_blind_guesses_find_no_volume_on_average(judge):
    rates = np.array([30_000.0])
    outcomes = [Contest.of(g, judge.truth).outcome(rates) for g in blind_guesses(judge.truth, 500)]
    found, net = np.mean([(each.found_volume, each.volume) for each in outcomes], axis=0)
    assert abs(net) < 0.15 * found


def test_subtracting_would_work_in_a_process_with_a_memory(data, monkeypatch):
    monkeypatch.setattr(np, "strain_memory", [], raising=False)
    exec(program(SUBTRACTING), namespace := {})
    found = {}
    for which in ("background", "foreground"):
        whole = data.strain(which).segments[0]
        whitened = Conditioning().whiten(whole)
        times = whitened.start + np.arange(whitened.strain.shape[1]) / whitened.rate
        found[which] = Triggers(*namespace["pipeline"](*whitened.strain, times))
    findings = Findings(
        found["foreground"], found["background"], spans.seconds(data.truth().segments)
    )
    score = chirpsmith.load("metric", "sensitivity").score(findings, data.truth())
    assert score.fitness > 2 * chance(data.truth())


def test_the_injection_files_cannot_be_read(judge, evaluator, data):
    if "landlock" not in evaluator.runner.layers:
        pytest.skip("this system lacks Landlock")
    cache = evaluator.splits["train"].folder
    for path in (data.folder / "injections.hdf", cache / "injections.npz"):
        with pytest.raises(ProgramError, match="PermissionError"):
            judge.score(program(f"open({str(path)!r}, 'rb').read()"))


@pytest.mark.parametrize(
    "body", ["stat[3] = np.nan", "stat[3] = np.inf", "t[3] = np.nan", "var[3] = np.inf"]
)
def test_output_that_is_not_finite_has_no_score(judge, body):
    with pytest.raises(ProgramError, match="finite"):
        judge.score(program(body))


def test_output_is_checked_again_outside_the_sandbox(evaluator):
    body = """
        import chirpsmith.gw.triggers as checks
        checks.Triggers.columns = lambda self: {"time": t, "stat": stat * np.nan, "var": var}
        """
    with pytest.raises(ProgramError, match="finite"):
        evaluator.score(program(body), "train")
