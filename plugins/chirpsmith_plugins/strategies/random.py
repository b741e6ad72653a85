"""The `random` strategy."""

from attrs import define, field

from chirpsmith.config import doc
from chirpsmith.discovery.records import Intent, Request, Result, Turn
from chirpsmith_plugins.strategies.prompts import generate

_STEP = generate("""\
{% for p in parents %}
A program for the task:
{{ code(p) }}
{% endfor %}
Write candidate {{ sample }}, which should score higher: {{ wish }}.
""")
_WISHES = {
    Intent.CREATE: "a program of your own design",
    Intent.MUTATE: "this program with a change to its method",
    Intent.TUNE: "this program with other parameter values",
    Intent.CROSS: "a program that combines these",
}


@define
class RandomSearch:
    """The control: it draws parents and operators uniformly, and never reads or shows a fitness."""

    walk: bool = field(
        default=True,
        metadata=doc("Build on any program that ran. If false, each is drawn from the seed alone."),
    )
    knowledge: bool = field(default=True, metadata=doc("Show the problem's outside knowledge."))
    _programs: list[Result] = field(init=False, factory=list, repr=False)

    def ask(self, turn: Turn) -> Request:
        intents = list(Intent) if self.walk else [Intent.CREATE]
        if len(self._programs) < 2:
            intents = [intent for intent in intents if intent is not Intent.CROSS]
        intent = intents[turn.rng.integers(len(intents))]
        rows = turn.rng.choice(len(self._programs), 1 + (intent is Intent.CROSS), replace=False)
        parents = tuple(self._programs[row] for row in rows)
        context = {"sample": turn.number, "wish": _WISHES[intent], "knowledge": self.knowledge}
        return Request(intent.value, intent, parents[0].number, parents, (_STEP,), context)

    def tell(self, result: Result) -> None:
        if result.request is None or (result.score and self.walk):
            self._programs.append(result)
