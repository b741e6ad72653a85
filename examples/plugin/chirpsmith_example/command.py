"""A language-model backend."""

import subprocess

import attrs

from chirpsmith.config import doc
from chirpsmith.discovery.conversation import Prompt, Reply
from chirpsmith.errors import BackendError


@attrs.frozen
class Command:
    """Runs a program that reads a prompt on standard input and prints the reply."""

    words: tuple[str, ...] = attrs.field(metadata=doc("The program and its arguments."))

    def cost_bound(self, prompt: Prompt) -> float:
        return 0.0

    def complete(self, prompt: Prompt) -> Reply:
        question = "\n\n".join(message.text for message in prompt.messages)
        try:
            answer = subprocess.check_output(self.words, input=question, encoding="utf-8")
        except (OSError, subprocess.CalledProcessError) as error:
            raise BackendError(f"{self.words[0]} gave no reply: {error}") from error
        return Reply(answer, model=" ".join(self.words))
