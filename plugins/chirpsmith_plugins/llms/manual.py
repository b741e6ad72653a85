"""The `manual` backend."""

import time
from pathlib import Path

from attrs import field, frozen

from chirpsmith import hooks
from chirpsmith.config import doc
from chirpsmith.discovery.conversation import Prompt, Reply
from chirpsmith.errors import BackendError
from chirpsmith.files import read_text, write_text

_POLL_SECONDS = 0.25


def transcript_file(folder: Path, prompt: Prompt, side: str) -> Path:
    """Where one call's `prompt` or `reply` lies."""
    return folder / f"{prompt.request:04d}-{prompt.step}.{side}.md"


@frozen
class Manual:
    """Writes each prompt to `NNNN-STEP.prompt.md` and waits for `NNNN-STEP.reply.md` beside it."""

    folder: Path = field(
        default=Path("prompts"), metadata=doc("The folder, as in --llm manual:FOLDER.", free=True)
    )
    model: str = field(default="manual", metadata=doc("Who or what writes the replies."))

    def cost_bound(self, prompt: Prompt) -> float:
        return 0.0

    def complete(self, prompt: Prompt) -> Reply:
        question, answer = (transcript_file(self.folder, prompt, s) for s in ("prompt", "reply"))
        text = "\n".join(f"# {message.role}\n\n{message.text}\n" for message in prompt.messages)

        def refuse_a_rival() -> None:
            if question.exists() and read_text(question).splitlines() != text.splitlines():
                raise BackendError(
                    f"{answer} answers another run's prompt. Choose another folder; "
                    "in a study, one such as prompts/{run}."
                )

        if answer.exists():
            refuse_a_rival()
        write_text(question, text)
        if not answer.exists():
            hooks.notice(f"Waiting for {answer}")
        # A reply counts once it has stopped changing, since an editor may write it in parts.
        previous = b""
        while not (content := answer.read_bytes() if answer.exists() else b"") or (
            content != previous
        ):
            previous = content
            time.sleep(_POLL_SECONDS)
            refuse_a_rival()
        return Reply(read_text(answer), model=self.model)
