"""Finding the prose and the program in a model's reply."""

import re
import textwrap
from collections.abc import Sequence

from chirpsmith.discovery.conversation import Reply, Stop
from chirpsmith.errors import ProgramError

MAX_NOTE_CHARACTERS = 4000
_OPENING = re.compile(r"(?P<fence>```+|~~~+)[ \t]*(?P<language>[\w+-]*)[^`\n]*$")
_THINKING = re.compile(r"\A\s*<think(?:ing)?>")
_THOUGHT_END = re.compile(r"</think(?:ing)?>")


def prose(reply: Reply) -> str:
    """A reply as a note for later prompts, without its thinking. An unfinished thought is none."""
    try:
        return _answer(reply.text).strip()[:MAX_NOTE_CHARACTERS]
    except ProgramError:
        return ""


def idea_and_program(reply: Reply, functions: Sequence[str]) -> tuple[str, str]:
    """The text before the code, and the last block of code that defines one of `functions`."""
    if reply.stop is Stop.REFUSED:
        raise ProgramError("The model refused to answer.")
    if reply.stop is Stop.TRUNCATED:
        raise ProgramError("The reply was cut off at the token limit. Be briefer.")
    answer = _answer(reply.text)
    preamble, blocks = _fenced_blocks(answer)
    definition = re.compile(rf"^def (?:{'|'.join(map(re.escape, functions))})\(", re.MULTILINE)
    for block in reversed(blocks or [answer]):
        if definition.search(block):
            idea = re.sub(r"^\W*idea\b[\s:*]*", "", preamble if blocks else "", flags=re.IGNORECASE)
            return " ".join(idea.split())[:500], block.strip("\n") + "\n"
    raise ProgramError(f"The reply holds no code block with the whole function {functions[0]}.")


def _answer(text: str) -> str:
    *thoughts, answer = _THOUGHT_END.split(text, maxsplit=1)
    if not thoughts and _THINKING.match(answer):
        raise ProgramError("The reply ended while the model was still thinking.")
    return answer


def _fenced_blocks(text: str) -> tuple[str, list[str]]:
    """The text before the first block, and each block."""
    preamble: list[str] = []
    blocks: list[str] = []
    lines = iter(text.replace("\r\n", "\n").split("\n"))
    for line in lines:
        opening = _OPENING.search(line) if len(line) < MAX_NOTE_CHARACTERS else None
        if not blocks:
            preamble.append(line[: opening.start()] if opening else line)
        if opening:
            body = []
            for inner in lines:
                if inner.strip().startswith(opening["fence"]):
                    break
                body.append(inner)
            else:
                raise ProgramError("The reply ends inside a code block that is never closed.")
            blocks.append(textwrap.dedent("\n".join(body)))
    return "\n".join(preamble), blocks
