"""The `anthropic` backend."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, ClassVar

import attrs
from attrs import field, frozen

from chirpsmith.config import doc, within
from chirpsmith.discovery.conversation import Prompt, Reply, Stop, Usage
from chirpsmith_plugins.llms.hosted import DEFAULT_MAX_TOKENS, PROBE_SECONDS, Hosted

if TYPE_CHECKING:
    import anthropic

_STOPS = {
    "max_tokens": Stop.TRUNCATED,
    "model_context_window_exceeded": Stop.TRUNCATED,
    "refusal": Stop.REFUSED,
}


@frozen(slots=False)
class Anthropic(Hosted):
    """Anthropic's Messages API."""

    provider: ClassVar[str] = "anthropic"
    official_url: ClassVar[str] = "https://api.anthropic.com"

    adaptive_thinking: bool = field(
        default=False, metadata=doc("Let the model decide how long to think.")
    )
    thinking_tokens: int | None = field(
        default=None, validator=within(1024), metadata=doc("Or give it a fixed thinking budget.")
    )

    @cached_property
    def _client(self) -> "anthropic.Anthropic":
        import anthropic

        return anthropic.Anthropic(
            api_key=self.key or "none",
            base_url=self.url,
            timeout=self.timeout,
            max_retries=0,
        )

    def largest_usage(self, prompt: Prompt) -> Usage:
        usage = super().largest_usage(prompt)
        return attrs.evolve(usage, cache_write_tokens=usage.input_tokens)

    def probes(self) -> Sequence[Callable[[], object]]:
        client = self._client.with_options(timeout=PROBE_SECONDS)
        return client.models.list, partial(
            client.messages.create, model=self.model, messages=[], max_tokens=1
        )

    def attempt(self, prompt: Prompt) -> Reply:
        import anthropic
        import httpx2

        response = None
        try:
            # The SDK refuses long replies unless they are streamed.
            with self._client.messages.stream(**self._request(prompt)) as stream:
                response = stream.response
                message = stream.get_final_message()
        except (anthropic.AnthropicError, httpx2.HTTPError, AssertionError) as error:
            return self.failure(error, response)
        if message.stop_reason is None:
            return self.failure(EOFError("the reply broke off"))
        text = "".join(block.text for block in message.content if block.type == "text")
        thought = "".join(block.thinking for block in message.content if block.type == "thinking")
        counts = message.usage
        read, written = counts.cache_read_input_tokens or 0, counts.cache_creation_input_tokens or 0
        usage = Usage(counts.input_tokens + read + written, counts.output_tokens, read, written)
        return self.reply(text, thought, _STOPS.get(message.stop_reason, Stop.COMPLETE), usage)

    def _request(self, prompt: Prompt) -> dict[str, Any]:
        turns = [message for message in prompt.messages if message.role != "system"]
        request: dict[str, Any] = {
            "model": self.model,
            "max_tokens": self.token_limit or DEFAULT_MAX_TOKENS,
            "messages": [{"role": turn.role, "content": turn.text} for turn in turns],
        }
        if system := "\n\n".join(m.text for m in prompt.messages if m.role == "system"):
            cached = {"cache_control": {"type": "ephemeral"}}
            request["system"] = [{"type": "text", "text": system, **cached}]
        if self.thinking_tokens:
            request["thinking"] = {"type": "enabled", "budget_tokens": self.thinking_tokens}
        elif self.adaptive_thinking:
            request["thinking"] = {"type": "adaptive"}
        if self.effort:
            request["output_config"] = {"effort": self.effort}
        if self.temperature is not None:  # older models take it, but the SDK has no such argument
            request["extra_body"] = {"temperature": self.temperature}
        return request
