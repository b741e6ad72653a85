"""More work on a stored run, kept beside it: re-runs of one edge, and questions to a model."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import attrs

from chirpsmith import config, hooks
from chirpsmith.discovery.budget import Budget, StoppedError
from chirpsmith.discovery.conversation import Message, Reply
from chirpsmith.discovery.engine import Engine
from chirpsmith.discovery.evaluation import Evaluator
from chirpsmith.discovery.folders import locked, refuse_changes
from chirpsmith.discovery.lab import Lab
from chirpsmith.discovery.models import Models
from chirpsmith.discovery.plan import MODEL_SECTIONS, Plan, Sections, backends_of
from chirpsmith.discovery.purse import Purse
from chirpsmith.discovery.records import PROGRAM, Request, Result, Standing, Turn
from chirpsmith.discovery.settings import BudgetSettings
from chirpsmith.discovery.store import Store
from chirpsmith.discovery.stored import Candidate, StoredRun, read_candidates
from chirpsmith.discovery.summary import FINISHED
from chirpsmith.errors import SettingsError

_FOLDER = "revisits"
_OTHER_SEED = 1_000_003
_QUESTIONS_AT_ONCE = 4


@attrs.frozen
class EdgeReruns:
    number: int
    """The candidate whose request was made again."""
    models: Sequence[str]
    cost_usd: float
    children: Sequence[Candidate]


def rerun_edge(run: StoredRun, number: int, times: int, given: Sections, lab: Lab) -> None:
    """Make candidate `number`'s request `times` times, with no repair, screen or duplicate check.

    The model comes from `given` alone: a stored file does not decide where a key is sent.
    """
    if not 0 < number < len(run.candidates) or run.candidates[number].status == "note":
        raise SettingsError(f"{run.folder} has no request {number} for a program.")
    barred = (*MODEL_SECTIONS, "budget", "sandbox.unconfined")
    stored = {key: value for key, value in run.settings.items() if not key.startswith(barred)}
    plan = Plan.from_sections(config.sections(stored, given))
    refuse_changes(run.folder, stored, plan.settings(free=False))
    evaluator = lab.evaluator(plan)
    refuse_changes(run.folder, run.data, evaluator.identities())
    with closing(Store(run.folder / "run.db")) as original:
        request, seed = _request(plan, evaluator, original, number), original.entry(0)
    assert seed
    settings = attrs.evolve(plan.engine, attempts=1, reject_duplicates=False, first_stage=0.0)
    settings = attrs.evolve(settings, seed=settings.seed + _OTHER_SEED)
    path = _path(run, f"edge-{number}", given)

    def announce(result: Result, standing: Standing) -> None:
        hooks.progress(f"Re-running {number}", min(result.number, times), times)

    with locked(path.parent), closing(Store(path, create=True)) as store:
        store.set_fact("edge", number)
        if store.entry(0) is None:
            store.add_entry(seed)
        limits = attrs.evolve(plan.budget, evaluations=times + 1)
        budget = Budget(limits, Purse(limits.usd, store.cost_usd()))
        models = Models(plan.backends, store, budget)
        evaluator = attrs.evolve(evaluator, settings=settings)
        engine = Engine(_Repeat(request), plan.proposer, evaluator, models, budget, store, announce)
        if (stopped := engine.run()) not in FINISHED:
            hooks.notice(f"The re-runs stopped early, because {stopped}.")


def edge_reruns(run: StoredRun) -> list[EdgeReruns]:
    found = []
    for path in (run.folder / _FOLDER).glob("edge-*.db"):
        with closing(Store(path)) as store:
            children = read_candidates(store)[1:]
            if children:
                found.append(
                    EdgeReruns(store.fact("edge"), store.models(), store.cost_usd(), children)
                )
    return sorted(found, key=lambda edge: (edge.number, edge.models))


def ask_about(
    run: StoredRun, topic: str, questions: Mapping[int, tuple[Message, ...]], given: Sections
) -> dict[int, Reply]:
    """The reply to a question on each candidate, within `budget.usd`, and never bought twice."""
    _, backends = backends_of(given)
    if not backends:
        raise SettingsError(f"Asking a model for {topic} needs --llm BACKEND:MODEL.")
    limits = config.build(BudgetSettings, given["budget"], "budget")
    path = _path(run, topic, given)
    with locked(path.parent), closing(Store(path, create=True)) as store:
        budget = Budget(limits, Purse(limits.usd, store.cost_usd()))
        models, replies = Models(backends, store, budget), {}

        def ask(number: int) -> Reply:
            return models.line_for(number)("generator", topic, questions[number])

        with ThreadPoolExecutor(_QUESTIONS_AT_ONCE) as executor:
            try:
                for number, reply in zip(questions, executor.map(ask, questions), strict=True):
                    replies[number] = reply
                    hooks.progress(f"Asking for {topic}", len(replies), len(questions))
            except StoppedError as error:
                hooks.notice(f"Only {len(replies)} programs have {topic}, because {error}.")
            finally:
                budget.halt("the questions have ended")
    return replies


@attrs.frozen
class _Repeat:
    request: Request

    def ask(self, turn: Turn) -> Request:
        return self.request

    def tell(self, result: Result) -> None:
        pass


def _request(plan: Plan, evaluator: Evaluator, store: Store, number: int) -> Request:
    """With its budget already spent, the engine replays what is stored, and writes nothing."""
    budget = Budget(BudgetSettings(evaluations=1), Purse(0, 0))
    models = Models({}, store, budget)
    engine = Engine(plan.strategy, plan.proposer, evaluator, models, budget, store, lambda *_: None)
    engine.run()
    request = engine.history[number].request
    assert request
    # What follows the program only describes it, for a search that will not go on.
    yields = [step.yields for step in request.steps]
    kept = yields.index(PROGRAM) + 1 if PROGRAM in yields else len(yields)
    return attrs.evolve(request, steps=request.steps[:kept])


def _path(run: StoredRun, name: str, given: Sections) -> Path:
    """One file for each choice of models."""
    names, backends = backends_of(given)
    chosen = [names, [config.unstructure(backend, free=False) for backend in backends.values()]]
    digest = hashlib.sha256(json.dumps(chosen, sort_keys=True).encode()).hexdigest()
    return run.folder / _FOLDER / f"{name}-{digest[:8]}.db"
