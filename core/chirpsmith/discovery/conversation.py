"""What passes between the engine and a language model."""

from enum import StrEnum
from typing import Literal

import attrs


class Stop(StrEnum):
    COMPLETE = "complete"
    TRUNCATED = "truncated"  # at the token limit, or the prompt overflowed the context
    REFUSED = "refused"


@attrs.frozen
class Message:
    role: Literal["system", "user", "assistant"]
    text: str


@attrs.frozen
class Prompt:
    """The messages of one call, which `request` and `step` identify within a run."""

    messages: tuple[Message, ...]
    request: int = 0
    step: str = "program"


@attrs.frozen
class Usage:
    """Token counts. Input includes cached tokens, and output includes reasoning."""

    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0


@attrs.frozen
class Reply:
    text: str
    stop: Stop = Stop.COMPLETE
    usage: Usage = Usage()
    cost_usd: float = 0.0
    model: str = ""
    reasoning: str = ""
