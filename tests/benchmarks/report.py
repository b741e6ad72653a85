"""How long the report of a large run takes to write, to open and to answer a click.

The run is made up: `evo-mcts` on random fitnesses, with programs and prompts of a model's length.
"""

import shutil
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import attrs
import numpy as np
from playwright.sync_api import sync_playwright

import chirpsmith
from chirpsmith import testing
from chirpsmith.discovery.conversation import Message, Prompt, Reply
from chirpsmith.discovery.store import Entry, Store
from chirpsmith_plugins.studies import report

LINES = 100
FUNCTIONS = ("log1p", "tanh", "sqrt", "abs", "exp", "cbrt", "square", "sign")


def program(rng):
    draws = zip(rng.choice(FUNCTIONS, LINES), rng.integers(300, size=LINES), strict=True)
    steps = [f"    x = x + {rng.random():.2f} * np.{name}(f['c{n}'] / 2)" for name, n in draws]
    return "\n".join(["import numpy as np", "def rank(f):", "    x = 0", *steps, "    return x\n"])


def make_run(folder, count):
    rng = np.random.default_rng(0)
    fitness = np.log(np.arange(count + 1) + 10) - rng.exponential(size=count + 1)
    history = testing.play(chirpsmith.load("strategy", "evo-mcts"), fitness.__getitem__, count, 4)
    sources = [program(rng) for _ in history]
    seed = attrs.evolve(history[2].request, operator="seed", parents=())
    with closing(Store(folder / "run.db", create=True)) as store:
        store.query("BEGIN")
        for result, source in zip(history, sources, strict=True):
            request = result.request or seed
            store.add_request(result.number, 0.0, request, None)
            score = result.score and attrs.evolve(result.score, replicates=tuple(rng.random(200)))
            store.add_entry(Entry(attrs.evolve(result, source=source, score=score)))
            shown = "".join(sources[parent.number] for parent in request.parents[:2])
            for step in request.steps:
                prompt = Prompt((Message("user", shown),), result.number, step.yields)
                store.add_call(step.role, prompt, Reply(source, model="made up"))
        store.query("COMMIT")


def main(count=10_000):
    with tempfile.TemporaryDirectory() as name, sync_playwright() as playwright:
        make_run(Path(name), count)
        began = time.perf_counter()
        path = report(name)
        sizes = [file.stat().st_size / 1e6 for file in (path.with_name("run.db"), path)]
        print(f"written in {time.perf_counter() - began:.1f} s", end=": ")
        print("{:.0f} MB of run, {:.0f} MB of page".format(*sizes))
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        began = time.perf_counter()
        page.goto(path.as_uri())
        page.wait_for_selector("#candidate h3")
        print(f"opened in {time.perf_counter() - began:.2f} s")
        began = time.perf_counter()
        page.dispatch_event(f"circle[data-number='{count // 3}']", "click")
        page.wait_for_selector(f"#candidate h3:has-text('Program {count // 3}:')")
        print(f"a click answered in {time.perf_counter() - began:.2f} s")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
