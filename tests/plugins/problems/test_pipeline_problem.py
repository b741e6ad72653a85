import itertools

import numpy as np
import pytest

import chirpsmith
from chirpsmith import testing
from chirpsmith.discovery.records import Status
from chirpsmith.discovery.settings import DataSettings
from chirpsmith.gw import programs, spans
from chirpsmith.gw.triggers import Triggers
from chirpsmith_plugins import toolkit


def test_the_contract(problem):
    testing.check_problem(problem)


def test_the_splits_share_no_time(evaluator):
    owned = [spans.union(c.owned for c in split.chunks) for split in evaluator.splits.values()]
    assert not any(spans.intersect(*pair) for pair in itertools.combinations(owned, 2))


def test_a_program_is_told_nothing_but_strain(evaluator):
    split = evaluator.splits["train"]
    inputs = [split.inputs(index) for index in range(len(split))]
    assert set(inputs[0]) == {"strain", "rate", "origin"}
    assert np.abs(np.diff([each["origin"] for each in inputs])).min() > 10_000


def test_the_seed_is_the_spectrogram_pipeline(problem, tmp_path):
    (tmp_path / "seed.py").write_text(problem.export(problem.task().seed, {"proposer": "symbolic"}))
    series = testing.simulated_segment(64, [30]).series
    seed, plugin = (
        chirpsmith.search(series, pipeline=p).triggers
        for p in (tmp_path / "seed.py", "spectrogram")
    )
    assert np.array_equal(seed.time, plugin.time) and np.array_equal(seed.stat, plugin.stat)


def test_vetoing_loud_signals_is_rejected(evaluator, problem):
    honest = problem.task().baselines["coherent"]
    reference = evaluator.score(honest, "train")
    vetoing = honest.replace("def pipeline", "def honest") + (
        "\ndef pipeline(*inputs):\n    t, stat, var = honest(*inputs)\n"
        "    return t[stat < 30], stat[stat < 30], var[stat < 30]\n"
    )
    assert evaluator.judge(honest, reference, None).status is Status.SCORED
    assert evaluator.judge(vetoing, reference, None).status is Status.REJECTED


def test_the_prompt_describes_each_kernel_and_names_the_libraries(problem):
    interface = problem.task().interface
    assert all(f"- {name}(" in interface for name in set(toolkit.__all__) - {"Spectra", "whiten"})
    assert f"NumPy {np.__version__}" in interface


def test_a_search_beats_the_seed_and_its_winner_finds_a_signal(tmp_path):
    settings = {"problem.hours": 4, "engine.prune_trials": 3, "engine.audit": 1}
    summary = chirpsmith.discover(problem="pipeline", budget=30, out=tmp_path, settings=settings)
    assert summary.audit["unfamiliar"]["seed"]["lead"][0] > 0
    gain, error = summary.lead_over("seed")
    assert gain > error
    segment = testing.simulated_segment(32, [16.4], snr=24)
    loudest = chirpsmith.search(segment.series, pipeline=tmp_path / "best.py").triggers.loudest(1)
    assert loudest.time[0] - segment.start == pytest.approx(16.4, abs=0.1)


SHORT = {"conditioning": {"chunk_seconds": 128}}


def test_raw_input_is_strain_at_2048_hz_and_is_recorded(tmp_path):
    raw = chirpsmith.load("problem", "pipeline", input="raw", hours=0.4, **SHORT)
    testing.check_problem(raw)
    inputs = raw.splits(DataSettings(), None, 1)["train"].inputs(0)
    assert inputs["rate"] == 2048 and 1e-23 < inputs["strain"].std() < 1e-19
    assert programs.read_header(raw.export("", {}), "best.py")["input"] == "raw"


@pytest.mark.parametrize(
    ("injections", "metric", "kept"),
    [
        ("weighted", "sensitivity", True),
        ("challenge", "sensitivity", False),
        ("challenge", "mlgwsc1", True),
    ],
)
def test_a_users_data_set_keeps_its_injections_where_that_is_sound(
    tmp_path, injections, metric, kept
):
    data = chirpsmith.simulate(tmp_path, hours=0.4, settings={"simulation.injections": injections})
    judge = chirpsmith.load("metric", metric)
    problem = chirpsmith.load("problem", "pipeline", **SHORT)
    split = problem.splits(DataSettings(folder=tmp_path), judge, 1)["train"]
    assert np.array_equal(split.injections.times, data.injections().times) == kept
    one = Triggers([50.0], [1.0], [0.1]).columns()
    assert judge.score(*split.assemble([one] * len(split))).fitness >= 0
