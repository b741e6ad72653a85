"""Model calls: by role, within the budget, and never twice."""

from collections import Counter
from collections.abc import Callable, Mapping

import attrs

from chirpsmith.discovery.budget import Budget
from chirpsmith.discovery.conversation import Message, Prompt, Reply
from chirpsmith.discovery.store import Store
from chirpsmith.errors import unknown_name
from chirpsmith.protocols import LLMBackend


@attrs.frozen
class Models:
    backends: Mapping[str, LLMBackend]
    """By role."""
    store: Store
    budget: Budget

    def line_for(self, request: int) -> Callable[[str, str, tuple[Message, ...]], Reply]:
        """The `Workbench.ask` of one request. A repeated step is stored as `step-2`, and so on."""
        uses: Counter[str] = Counter()

        def ask(role: str, step: str, messages: tuple[Message, ...]) -> Reply:
            uses[step] += 1
            name = step if uses[step] == 1 else f"{step}-{uses[step]}"
            return self.store.reply(request, name) or self._call(
                role, Prompt(messages, request, name)
            )

        return ask

    def _call(self, role: str, prompt: Prompt) -> Reply:
        if role not in self.backends:
            raise unknown_name("model role", role, self.backends)
        backend = self.backends[role]
        reply = self.budget.spend(backend.cost_bound(prompt), lambda: backend.complete(prompt))
        # JSON can carry half a surrogate pair, which no file or database can.
        reply = attrs.evolve(reply, text=reply.text.encode(errors="replace").decode())
        self.store.add_call(role, prompt, reply)
        return reply
