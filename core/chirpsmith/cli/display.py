"""Results on standard output; progress and notices on standard error."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn
from rich.table import Table

from chirpsmith import hooks

if TYPE_CHECKING:
    from chirpsmith.discovery.records import Result, Standing

_LOG_EVERY = 25


def _console(*, stderr: bool = False) -> Console:
    """Names and messages are printed as they are, never read as markup."""
    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = max(console.width, 120)
    return console


def say(text: str = "") -> None:
    _console().print(text, soft_wrap=True)


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for heading in headings:
        table.add_column(heading, overflow="fold")
    for row in rows:
        table.add_row(*row)
    _console().print(table)


def with_error(value: float | None, error: float | None) -> str:
    if value is None or error is None:
        return "-"
    digits = 0 if error >= 10 or value == error == 0 else 1 if error >= 0.2 else 3
    return f"{value:.{digits}f} +/- {error:.{digits}f}"


class _Reporter:
    """Live bars in a terminal; in a log, a line for each new best and every so often."""

    def __init__(self, bars: Progress) -> None:
        self._bars = bars
        self._tasks: dict[str, TaskID] = {}

    @hooks.hookimpl
    def chirpsmith_notice(self, message: str) -> None:
        self._bars.console.print(message, soft_wrap=True)

    @hooks.hookimpl
    def chirpsmith_progress(self, task: str, done: int, total: int) -> None:
        self._update(task, done, total, "")

    @hooks.hookimpl
    def chirpsmith_result(self, result: Result, standing: Standing) -> None:
        best = standing.best
        leader = f"best {best.fitness:.5g} (no. {best.number})" if best else "no score yet"
        state = f"{leader}, cost ${standing.cost_usd:.2f}"
        self._update("Evaluating", standing.evaluations, standing.budget, state)
        routine = result.number % _LOG_EVERY == 0 and not self._bars.console.is_terminal
        if result.number == 0 and result.error:
            self.chirpsmith_notice(f"The seed program has no score: {result.error}")
        elif routine or (best and best.number == result.number):
            self.chirpsmith_notice(f"{standing.evaluations:>5}/{standing.budget}  {state}")

    def _update(self, task: str, done: int, total: int, state: str) -> None:
        if task not in self._tasks:
            self._tasks[task] = self._bars.add_task(task, state=state)
        self._bars.update(self._tasks[task], completed=done, total=total, state=state)


@contextmanager
def reporting() -> Iterator[None]:
    console = _console(stderr=True)
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(bar_width=20),
        MofNCompleteColumn(),
        TextColumn("{task.fields[state]}", markup=False),
    )
    bars = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    with bars, hooks.listening(_Reporter(bars)):
        yield
