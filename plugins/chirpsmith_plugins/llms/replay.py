"""The `replay` backend."""

from contextlib import closing
from pathlib import Path

import attrs
from attrs import field, frozen

from chirpsmith.config import doc
from chirpsmith.discovery.conversation import Prompt, Reply
from chirpsmith.discovery.store import Store
from chirpsmith.errors import BackendError
from chirpsmith.files import read_text
from chirpsmith_plugins.llms.manual import transcript_file


@frozen
class Replay:
    """Answers from an earlier run, matched by request and step, at no cost.

    Use that run's settings and seed, so that the requests are the same.
    """

    source: Path = field(
        metadata=doc(
            "A run's folder or run.db, or a `manual` folder: --llm replay:PATH.", free=True
        )
    )
    model: str = field(
        default="transcript", metadata=doc("Who or what wrote a `manual` folder's replies.")
    )

    def __attrs_post_init__(self) -> None:
        if not self.source.exists():
            raise ValueError(f"source {self.source} does not exist")

    def cost_bound(self, prompt: Prompt) -> float:
        return 0.0

    def complete(self, prompt: Prompt) -> Reply:
        database = self.source / "run.db" if self.source.is_dir() else self.source
        transcript = transcript_file(self.source, prompt, "reply")
        reply = None
        if database.exists():
            with closing(Store(database)) as store:
                reply = store.reply(prompt.request, prompt.step)
        elif transcript.exists():
            reply = Reply(read_text(transcript), model=self.model)
        if reply is None:
            raise BackendError(
                f"{self.source} has no reply for step {prompt.step!r} of request {prompt.request}. "
                "Replay needs the recorded run's settings, and no larger a budget."
            )
        return attrs.evolve(reply, cost_usd=0.0, model=f"{reply.model} (replayed)")
