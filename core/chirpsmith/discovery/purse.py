"""A cap in dollars that holds while many model calls are in flight."""

from threading import Condition


class Purse:
    """One cap in dollars, on which any number of runs may draw at once."""

    def __init__(self, cap_usd: float, spent_usd: float) -> None:
        self.cap_usd = cap_usd
        self.spent_usd = spent_usd
        self.closed: str | None = None
        """Set it to a reason, and every run that draws on the purse stops."""
        self._reserved: list[float] = []
        self._settled = Condition()

    def reserve(self, bound_usd: float) -> bool:
        """Set money aside if the cap holds when this call and all in flight cost their most."""

        def fits() -> bool:
            committed = self.spent_usd + sum(self._reserved)
            return bound_usd == 0 or committed + bound_usd <= self.cap_usd

        with self._settled:
            self._settled.wait_for(lambda: fits() or not self._reserved)
            if granted := fits():
                self._reserved.append(bound_usd)
            return granted

    def settle(self, bound_usd: float, cost_usd: float) -> None:
        with self._settled:
            self._reserved.remove(bound_usd)
            self.spent_usd += cost_usd
            self._settled.notify_all()
