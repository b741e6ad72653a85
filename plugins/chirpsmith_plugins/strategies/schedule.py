"""A strategy written as a generator, which reads like the algorithm in its paper."""

from collections.abc import Collection, Iterator, Sequence

from attrs import define, field

from chirpsmith.discovery.records import Request, Result, Turn
from chirpsmith.errors import unknown_name

Schedule = Iterator[Request | None]
"""Requests in order, with None for each wait."""


@define
class Scheduled:
    """Turns `_search` and `_learn` into `ask` and `tell`."""

    _seed: Result = field(init=False, repr=False)
    _turn: Turn = field(init=False, repr=False)
    _schedule: Schedule | None = field(init=False, default=None, repr=False)
    _pending: int = field(init=False, default=0, repr=False)
    _requests: int = field(init=False, default=0, repr=False)

    def ask(self, turn: Turn) -> Request | None:
        self._turn = turn
        self._schedule = self._schedule or self._search()
        request = next(self._schedule)
        self._pending += request is not None
        self._requests += request is not None
        return request

    def tell(self, result: Result) -> None:
        if result.request is None:
            self._seed = result
        else:
            self._pending -= 1
        self._learn(result)

    def _search(self) -> Schedule:
        """The endless schedule."""
        raise NotImplementedError

    def _learn(self, result: Result) -> None:
        raise NotImplementedError

    def _wait(self) -> Schedule:
        """Hold the schedule until every request has its result."""
        while self._pending:
            yield None


def require_operators(chosen: Sequence[str], known: Collection[str]) -> None:
    for name in chosen or [""]:
        if name not in known:
            raise unknown_name("operator in strategy.operators:", name, known)
