"""A proposer."""

import re
from collections.abc import Mapping
from typing import ClassVar

import attrs

from chirpsmith.config import doc, within
from chirpsmith.discovery.records import Proposal, Request, Workbench


@attrs.frozen
class Nudge:
    """Adds a random amount to one of a program's decimal constants."""

    uses_model: ClassVar[bool] = False

    step: float = attrs.field(default=0.1, validator=within(0), metadata=doc("Its typical size."))

    def propose(self, request: Request, bench: Workbench) -> Proposal:
        if request.intent is None:
            return Proposal()
        source = (request.parents[0].source if request.parents else None) or bench.task.seed
        constants = list(re.finditer(r"(?<![\w.])\d+\.\d+(?![\w.])", source))
        if not constants:
            return Proposal(error="The program has no decimal constant.")
        old = constants[bench.rng.integers(len(constants))]
        new = f"{abs(float(old[0]) + bench.rng.normal(0, self.step)):.4f}"
        changed = source[: old.start()] + new + source[old.end() :]
        return Proposal(changed, {"idea": f"{old[0]} becomes {new}"})

    def review(self, request: Request, proposal: Proposal, bench: Workbench) -> Mapping[str, str]:
        return {}
