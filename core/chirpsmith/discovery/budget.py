"""The limits on dollars and time, checked before the work that would pass them."""

import time
from collections.abc import Callable
from threading import Condition

from chirpsmith.discovery.conversation import Reply
from chirpsmith.discovery.settings import BudgetSettings


class StoppedError(Exception):
    """No new work may start. The message says why."""


class Budget:
    def __init__(self, limits: BudgetSettings, spent_usd: float) -> None:
        self.limits = limits
        self.spent_usd = spent_usd
        self._reserved: list[float] = []
        self._settled = Condition()
        self._began = time.monotonic()
        self._halted: str | None = None

    def halt(self, reason: str) -> None:
        self._halted = self._halted or reason

    def check(self) -> None:
        """Raise `StoppedError` if the run is out of time, or has been halted."""
        seconds = self.limits.seconds
        if seconds is not None and time.monotonic() - self._began >= seconds:
            self.halt(f"the limit of {seconds:g} s (budget.seconds) has passed")
        if self._halted:
            raise StoppedError(self._halted)

    def spend(self, bound_usd: float, call: Callable[[], Reply]) -> Reply:
        """Make `call` only if the cap holds when it and all calls in flight cost their most."""

        def fits() -> bool:
            committed = self.spent_usd + sum(self._reserved)
            return bound_usd == 0 or committed + bound_usd <= self.limits.usd

        with self._settled:
            self._settled.wait_for(lambda: fits() or not self._reserved)
            if not fits():
                self.halt(
                    f"the next model call could cost ${bound_usd:.3g}, and ${self.spent_usd:.3g} "
                    f"of the ${self.limits.usd:g} cap (budget.usd) is spent"
                )
            self.check()
            self._reserved.append(bound_usd)
        cost = 0.0
        try:
            reply = call()
            cost = reply.cost_usd
            return reply
        finally:
            with self._settled:
                self._reserved.remove(bound_usd)
                self.spent_usd += cost
                self._settled.notify_all()
