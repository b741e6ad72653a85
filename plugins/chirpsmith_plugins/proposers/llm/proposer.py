"""The `llm` proposer."""

from collections.abc import Mapping
from functools import lru_cache
from typing import ClassVar

import jinja2
from attrs import frozen

from chirpsmith.discovery.conversation import Message
from chirpsmith.discovery.records import (
    PROGRAM,
    Proposal,
    Request,
    Result,
    Status,
    Step,
    Workbench,
)
from chirpsmith.discovery.tasks import Task
from chirpsmith.errors import PluginError, ProgramError
from chirpsmith_plugins.proposers.llm import replies

_REPLY_FORMAT = """\
Reply with one sentence that starts with "Idea:", then the whole program in one ```python block. \
The program stands alone: it has all its imports and defines `{function}`. Keep it short enough \
for a scientist to read, with clear names, brief comments and no docstring. Every term must \
earn its place: of two programs that score alike, the shorter is better."""

_PLAIN_STEP = Step(
    "generator",
    """{% for parent in parents %}A program with fitness {{ "%.5g" | format(parent.fitness) }}:
```python
{{ parent.source }}```
{% endfor %}Write a better program.""",
    PROGRAM,
)


@frozen
class LLMProposer:
    """A language model writes each program, through the strategy's own prompts."""

    uses_model: ClassVar[bool] = True

    def propose(self, request: Request, bench: Workbench) -> Proposal:
        before, writing, _ = _stages(request)
        # A second attempt builds on the reflections that the first has paid for.
        notes = dict(bench.setback.notes) if bench.setback else {}
        for step in before:
            if step.yields not in notes:
                notes[step.yields] = _note(step, request, bench, notes)
        if request.intent is None:
            return Proposal(notes=notes)
        task = bench.task
        wish = [_render(writing, request, bench, notes), _setback_text(bench.setback)]
        wish.append(_REPLY_FORMAT.format(function=task.functions[0]))
        messages = (
            Message("system", _briefing(task)),
            Message("user", "\n\n".join(filter(None, wish))),
        )
        reply = bench.ask(writing.role, PROGRAM, messages)
        try:
            notes["idea"], source = replies.idea_and_program(reply, task.functions)
        except ProgramError as error:
            return Proposal(notes=notes, error=str(error))
        return Proposal(source, notes)

    def review(self, request: Request, proposal: Proposal, bench: Workbench) -> Mapping[str, str]:
        notes = dict(proposal.notes)
        for step in _stages(request)[2]:
            notes[step.yields] = _note(step, request, bench, notes, proposal.source)
        return notes


def _briefing(task: Task) -> str:
    return f"{task.description}\n\n{task.interface}"


def _stages(request: Request) -> tuple[tuple[Step, ...], Step, tuple[Step, ...]]:
    """The steps before the program, the one that writes it, and those after."""
    for index, step in enumerate(request.steps):
        if step.yields == PROGRAM:
            return request.steps[:index], step, request.steps[index + 1 :]
    return request.steps, _PLAIN_STEP, ()


def _note(
    step: Step,
    request: Request,
    bench: Workbench,
    notes: Mapping[str, str],
    source: str | None = None,
) -> str:
    wish = _render(step, request, bench, notes, source)
    # Advice can use only the inputs that its author knows of; a description needs none of them.
    brief = bench.task.description if source else _briefing(bench.task)
    messages = (Message("system", brief), Message("user", wish))
    return replies.prose(bench.ask(step.role, step.yields, messages))


def _setback_text(setback: Result | None) -> str:
    if setback is None:
        return ""
    attempt = f"```python\n{setback.source}```\n" if setback.source else ""
    if setback.status is Status.DUPLICATE:
        return f"Your last answer had been tried already:\n{attempt}Write something different."
    return f"Your last answer failed.\n{attempt}The error:\n{setback.error}\nRemove its cause."


def _render(
    step: Step,
    request: Request,
    bench: Workbench,
    notes: Mapping[str, str],
    source: str | None = None,
) -> str:
    values = {"task": bench.task, "parents": request.parents, "notes": notes, "source": source}
    try:
        return _compiled(step.template).render({**request.context, **values}).strip()
    except jinja2.TemplateError as error:
        raise PluginError(f"The {request.operator} prompt is faulty: {error}") from error


@lru_cache(maxsize=256)
def _compiled(template: str) -> jinja2.Template:
    """Only a strategy's text is a template. What models wrote enters as values, and stays text."""
    environment = jinja2.Environment(
        undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    return environment.from_string(template)
