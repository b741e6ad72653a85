"""The limits on dollars and time, checked before the work that would pass them."""

import time
from collections.abc import Callable

from chirpsmith.discovery.conversation import Reply
from chirpsmith.discovery.purse import Purse
from chirpsmith.discovery.settings import BudgetSettings


class StoppedError(Exception):
    """No new work may start. The message says why."""


class Budget:
    """One run's limits."""

    def __init__(self, limits: BudgetSettings, purse: Purse) -> None:
        self.limits = limits
        self.purse = purse
        self._began = time.monotonic()
        self._halted: str | None = None

    def halt(self, reason: str) -> None:
        self._halted = self._halted or reason

    def check(self) -> None:
        """Raise `StoppedError` if the run is out of time, or has been halted."""
        seconds = self.limits.seconds
        if seconds is not None and time.monotonic() - self._began >= seconds:
            self.halt(f"the limit of {seconds:g} s (budget.seconds) has passed")
        if reason := self._halted or self.purse.closed:
            raise StoppedError(reason)

    def spend(self, bound_usd: float, call: Callable[[], Reply]) -> Reply:
        """Make `call`, which costs at most `bound_usd`, if the purse allows."""
        purse, cost = self.purse, 0.0
        if not purse.reserve(bound_usd):
            self.halt(
                f"the next model call could cost ${bound_usd:.3g}, and ${purse.spent_usd:.3g} "
                f"of the ${purse.cap_usd:g} cap (budget.usd) is spent"
            )
            self.check()
        try:
            self.check()
            reply = call()
            cost = reply.cost_usd
            return reply
        finally:
            purse.settle(bound_usd, cost)
