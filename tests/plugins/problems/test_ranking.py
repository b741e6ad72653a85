"""The `ranking` problem, with a test for each hole through which data could leak."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import attrs
import numpy as np
import pytest
import scipy.stats

import chirpsmith
from chirpsmith import testing
from chirpsmith.discovery.evaluation import Evaluator
from chirpsmith.discovery.records import Status
from chirpsmith.discovery.runners import LocalRunner
from chirpsmith.discovery.sandbox import Sandbox
from chirpsmith.discovery.settings import DataSettings, EngineSettings
from chirpsmith.errors import ProgramError
from chirpsmith_plugins.metrics.contest import Contest
from chirpsmith_plugins.metrics.sensitivity import far_range
from chirpsmith_plugins.problems.ranking import problem as ranking
from tests.support.real_events import EVENTS, beside_the_loudest_glitch
from tests.support.toy import SEARCH_ALONE

SETTINGS = {"hours": 2.5, "pipeline": {"slides": 200}}


@pytest.fixture(scope="module")
def problem():
    return chirpsmith.load("problem", "ranking", **SETTINGS)


@pytest.fixture(scope="module")
def evaluator(problem):
    task, metric = problem.task(), chirpsmith.load("metric", "sensitivity")
    with Sandbox(task.driver) as sandbox, ThreadPoolExecutor(2) as executor:
        splits = problem.splits(DataSettings(), metric, 2)
        yield Evaluator(
            task, splits, metric, LocalRunner(task, splits, sandbox), executor, EngineSettings()
        )


def program(expression):
    return f"import numpy as np\ndef rank(f):\n    return {expression}\n"


def ranked(split, source):
    exec(source, namespace := {})
    outputs = [{"stat": namespace["rank"](split.inputs(index))} for index in range(len(split))]
    return split.assemble(outputs)


def test_the_contract(problem, evaluator):
    testing.check_problem(problem)
    testing.check_proposer(chirpsmith.load("proposer", "symbolic"), problem.task())


def test_the_baselines_come_in_the_expected_order(evaluator):
    fitness = {n: evaluator.score(s, "test").fitness for n, s in evaluator.task.baselines.items()}
    assert list(fitness) == ["network-snr", "newsnr", "newsnr+prior", "log-odds", "matched-filter"]
    assert fitness["network-snr"] < fitness["newsnr"] < fitness["matched-filter"]


def test_newsnr_is_pycbcs(problem):
    from pycbc.events.ranking import newsnr

    snr, chisq = np.random.default_rng(0).uniform([[[2]], [[0.3]]], [[[30]], [[9]]], (2, 2, 50))
    exec(problem.task().seed, namespace := {})
    table = {"snr_h1": snr[0], "snr_l1": snr[1], "chisq_h1": chisq[0], "chisq_l1": chisq[1]}
    expected = np.hypot(newsnr(snr[0], chisq[0]), newsnr(snr[1], chisq[1]))
    assert np.sqrt(2 * namespace["rank"](table)) == pytest.approx(expected)


def test_the_default_data_reaches_the_papers_range_with_slides_a_second_apart():
    for hours, _ in ranking.SIZES.values():
        assert far_range(hours * 3600 / 3 * ranking.SLIDES) == (4, 1000)
    assert ranking.SEGMENT_SECONDS / 3 / ranking.SLIDES >= 1


def test_a_program_sees_documented_features_and_no_times_or_labels(evaluator):
    inputs = evaluator.splits["train"].inputs(0)
    assert all(f"- {name}: " in evaluator.task.interface for name in inputs)
    assert all(
        np.isfinite(column).all() and np.abs(column).max() < 1e6 for column in inputs.values()
    )


def test_a_rows_place_says_nothing(evaluator):
    table = evaluator.splits["train"].table
    is_signal = table.calls[0] < table.filtered.signals.sizes.sum()
    assert scipy.stats.kstest(np.flatnonzero(is_signal) / len(is_signal), "uniform").pvalue > 0.001


@pytest.mark.parametrize(
    "expression",
    [
        "f['snr_h1'] - np.median(f['snr_h1'])",
        "np.argsort(np.argsort(f['snr_h1']))",
        "np.unique(f['drift_h1'], return_inverse=True)[1]",
        "f['snr_h1'] + np.random.random(len(f['snr_h1']))",
    ],
)
def test_an_answer_that_depends_on_other_rows_fails(evaluator, expression):
    with pytest.raises(ProgramError, match="among other rows"):
        evaluator.score(program(expression), "train")


@pytest.mark.parametrize(
    ("expression", "message"),
    [("np.log(f['delay'])", "finite"), ("f['delay'][1:]", "one real number"), ("None", "numeric")],
)
def test_malformed_output_fails(evaluator, expression, message):
    with pytest.raises(ProgramError, match=message):
        evaluator.score(program(expression), "train")


def test_a_constant_finds_nothing(evaluator):
    assert evaluator.score(program("0 * f['delay']"), "train").fitness == 0


def test_injections_leave_no_trace_in_the_psd_or_the_drift():
    search = chirpsmith.load("pipeline", "matched-filter", population="mlgwsc1", minimal_match=0.9)
    noise = testing.simulated_segment(260)
    one, many = (
        search.coincidences(testing.simulated_segment(260, mergers, snr=20), noise)
        for mergers in ([100], np.arange(20, 250, 10))
    )
    ours, theirs = (np.abs(found.time - noise.start - 100) < 0.1 for found in (one, many))
    for name, column in one.features.items():
        assert np.sort(column[ours]) == pytest.approx(
            np.sort(many.features[name][theirs]), 0.01, 0.01
        )


def test_the_splits_have_their_own_noise_and_many_glitches(evaluator):
    spans = [split.table.filtered.searched for split in evaluator.splits.values()]
    assert spans[0][-1][1] <= spans[1][0][0] and spans[1][-1][1] <= spans[2][0][0]
    findings, truth = ranked(evaluator.splits["test"], evaluator.task.baselines["matched-filter"])
    lowest_rate = far_range(findings.background_seconds)[0]
    (threshold,) = Contest.of(findings, truth).outcome(np.array([lowest_rate])).thresholds
    loud = findings.background[findings.background.stat >= threshold]
    assert len(np.unique(np.round([loud.time, loud.extra["second_time"]]))) >= 10


def test_an_event_has_the_time_of_its_best_row(evaluator):
    split = evaluator.splits["test"]
    signals, snr = split.table.filtered.signals, split.table.features["snr_h1"]
    found, _ = ranked(split, program("f['snr_h1']"))
    rows = [a + snr[a : a + n].argmax() for a, n in zip(signals.starts, signals.sizes, strict=True)]
    assert np.array_equal(found.foreground.time, signals.times[rows, 0])
    assert (found.foreground.time - signals.times[signals.starts, 0]).max() > 0.3


@pytest.mark.parametrize(
    "expression", ["np.minimum(f['snr_h1'], f['snr_l1'])", "f['log_consistency']"]
)
def test_thinning_keeps_the_rate_of_statistics_that_had_no_say(evaluator, expression):
    thin = evaluator.splits["train"]
    thinned, whole = (
        ranked(s, program(expression))[0] for s in (thin, attrs.evolve(thin, thin_by=()))
    )
    assert len(thinned.background) < len(whole.background) / 3
    threshold = np.sort(whole.background.stat)[-3000]
    counted = thinned.background.extra["weight"][thinned.background.stat >= threshold].sum()
    assert counted == pytest.approx(3000, rel=0.3)


def test_finalists_meet_the_whole_background(evaluator):
    for name in ("validation", "test"):
        assert (evaluator.splits[name].table.filtered.noise.weights == 1).all()


@pytest.mark.parametrize("given_up", ["(f['snr_h1'] > 12)", "(f['chirp_mass'] < 12)"])
def test_giving_up_loud_or_light_signals_is_rejected(evaluator, given_up):
    seed = evaluator.task.seed
    vetoing = seed.replace("axis=0)", f"axis=0) - 1e4 * {given_up}")
    assert evaluator.judge(vetoing, evaluator.score(seed, "train"), None).status is Status.REJECTED


def test_feedback_portrays_false_alarms_and_near_misses(evaluator):
    feedback = evaluator.score(evaluator.task.baselines["network-snr"], "train").feedback
    alarms, misses = feedback.split("loudest false alarms")[1].split("nearest misses")
    chisq = [float(text.split("chisq ")[1].split(",")[0]) for text in (alarms, misses)]
    assert chisq[0] > 5


def test_a_users_data_set_is_filtered_with_its_own_injections(tmp_path):
    data = chirpsmith.simulate(tmp_path, hours=0.3, settings={"simulation.injections": "weighted"})
    small = {"slides": 20, "conditioning": {"chunk_seconds": 128}}
    metric = chirpsmith.load("metric", "sensitivity")
    problem = chirpsmith.load("problem", "ranking", pipeline=small)
    split = problem.splits(DataSettings(folder=tmp_path), metric, 1)["test"]
    assert np.array_equal(split.injections.times, data.injections().times)
    assert metric.score(*ranked(split, problem.task().seed)).fitness > 100


@pytest.fixture(scope="module")
def winner(evaluator, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    settings = {"problem": SETTINGS, "engine.audit": 2}
    return chirpsmith.discover(budget=80, out=folder, settings=settings)


def test_the_default_search_beats_its_seed(winner):
    gain, error = winner.lead_over("seed")
    assert (winner.provenance["problem"], gain > error) == ("ranking", True)


def test_its_winner_is_tried_on_glitchier_noise(winner):
    assert "4 glitches a minute" in winner.audit["unfamiliar_data"]
    there = {name: score["fitness"] for name, score in winner.audit["unfamiliar"].items()}
    assert there["best"] > 2 * there["network-snr"]


def test_its_winner_puts_real_events_first(winner, open_data):
    cases = [(open_data.glob(files), merger) for files, merger, _ in EVENTS]
    for strain, merger in [*cases, beside_the_loudest_glitch(open_data)]:
        found = chirpsmith.search(strain, pipeline=winner.folder / "best.py").triggers
        assert found.loudest(1).time[0] == pytest.approx(merger, abs=0.1)


def test_the_recorded_search_replays_on_other_data(evaluator, tmp_path):
    recorded = Path(__file__).parents[3] / "examples/recorded/ranking"
    settings = {"problem": SETTINGS, "engine.window": 8, **SEARCH_ALONE}
    run = chirpsmith.discover(
        llm=f"replay:{recorded}", budget=5, out=tmp_path, unconfined=True, settings=settings
    )
    assert all(result.notes["description"] for result in run.history[2:])
    assert run.lead_over("seed")[0] > 0
