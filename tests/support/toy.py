"""A problem that takes milliseconds: fit a curve. Its fitness is negative, as when minimising."""

import json
import sqlite3
import zlib
from contextlib import closing

import attrs
import numpy as np

from chirpsmith.discovery.records import Score
from chirpsmith.discovery.tasks import Task, Term, Vocabulary
from chirpsmith.hooks import hookimpl

SEED = "def fit(x):\n    return 1.0 * x\n"
SEARCH_ALONE = {"engine.prune_trials": 0, "engine.audit": 0}


def drive(function, inputs):
    return {"y": np.asarray(function(inputs["x"]), float)}


@attrs.frozen
class Points:
    identity: str
    seed: int

    def __len__(self):
        return 4

    def inputs(self, index):
        return {"x": np.random.default_rng([self.seed, index]).uniform(0, 2, 20)}

    def assemble(self, outputs):
        x = np.concatenate([self.inputs(index)["x"] for index in range(len(outputs))])
        return np.concatenate([np.resize(output["y"], 20) for output in outputs]), 3 * x + x**2


@attrs.frozen
class Curve:
    seed_program: str = SEED

    def task(self):
        terms = (
            Term("number", "$number + 1.0 * $number", "total", "Add"),
            Term("number", "$number * $number", "product", "Multiply"),
            Term("number", "np.sqrt($number)", "root", "Take the root"),
        )
        return Task(
            functions=("fit",),
            description="Fit a curve.",
            interface="Write fit(x).",
            seed=self.seed_program,
            driver=f"{__name__}:drive",
            metric="misfit",
            knowledge="Try a parabola.",
            vocabulary=Vocabulary({"x": "number"}, terms),
        )

    def splits(self, data, metric, workers):
        names = ("train", "validation", "test")
        return {n: Points(f"{n}{data.seed}", 3 * data.seed + i) for i, n in enumerate(names)}

    def export(self, source, provenance):
        return source


@attrs.frozen
class Misfit:
    def score(self, output, truth):
        with np.errstate(all="ignore"):
            squares = (output - truth) ** 2
            return Score(-squares.mean(), squares.std() / np.sqrt(len(squares)))


class Components:
    @hookimpl
    def chirpsmith_components(self):
        return [("problem", "curve", Curve), ("metric", "misfit", Misfit)]


def reply_with(expression):
    return f"Idea: use {expression}.\n```python\ndef fit(x):\n    return {expression}\n```"


def modelled_reply(call):
    """A reply that depends on the prompt alone, as from a model at temperature 0."""
    prompt = json.dumps(call.body["messages"])
    number = zlib.crc32(prompt.encode())
    if "whole program" not in prompt:
        return f"Note {number}."
    if number % 7 == 0:
        return reply_with(f"undefined_{number}")
    return reply_with(f"{number % 500 / 100} * x + {number // 500 % 200 / 100} * x**2")


def rows(folder, query):
    with closing(sqlite3.connect(folder / "run.db")) as database:
        return database.execute(query).fetchall()


def history(folder):
    """All that a run decided and found, without its timings."""
    return [
        rows(folder, "SELECT * FROM requests ORDER BY number"),
        rows(folder, "SELECT number, status, source, notes, score, error FROM results ORDER BY 1"),
        rows(folder, "SELECT request, step, messages FROM calls ORDER BY 1, 2"),
        rows(folder, "SELECT * FROM finals ORDER BY 1, 2"),
        (folder / "best.py").read_text(),
    ]


if __name__ == "__main__":
    from chirpsmith import hooks
    from chirpsmith.cli.main import main
    from tests.support import toy

    hooks.register(toy.Components())
    main()
