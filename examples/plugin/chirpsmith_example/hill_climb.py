"""A strategy, with a prompt of its own."""

import attrs

from chirpsmith.discovery.records import PROGRAM, Intent, Request, Result, Step, Turn

IMPROVE = Step("generator", "```python\n{{ parents[0].source }}```\nImprove on this.", PROGRAM)


@attrs.define
class HillClimb:
    """Always asks for a change to the best program so far."""

    _best: Result | None = attrs.field(init=False, default=None)

    def ask(self, turn: Turn) -> Request | None:
        best = self._best
        return best and Request("climb", Intent.MUTATE, best.number, (best,), (IMPROVE,))

    def tell(self, result: Result) -> None:
        if self._best is None or result.fitness > self._best.fitness:
            self._best = result
