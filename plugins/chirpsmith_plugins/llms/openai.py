"""The `openai` backend."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from attrs import field, frozen

from chirpsmith.config import doc
from chirpsmith.discovery.conversation import Prompt, Reply, Stop, Usage
from chirpsmith_plugins.llms.hosted import PROBE_SECONDS, Hosted

if TYPE_CHECKING:
    import openai

_STOPS = {"length": Stop.TRUNCATED, "content_filter": Stop.REFUSED}


@frozen(slots=False)
class OpenAI(Hosted):
    """OpenAI's Chat Completions, or a compatible server: DeepSeek, Ollama, vLLM, llama.cpp."""

    provider: ClassVar[str] = "openai"
    official_url: ClassVar[str] = "https://api.openai.com/v1"

    limit_field: Literal["max_completion_tokens", "max_tokens"] = field(
        default="max_completion_tokens",
        metadata=doc("The name under which the server takes the token limit.", free=True),
    )

    @cached_property
    def _client(self) -> "openai.OpenAI":
        import openai

        return openai.OpenAI(
            api_key=self.key or "none",
            base_url=self.url,
            timeout=self.timeout,
            max_retries=0,
        )

    def probes(self) -> Sequence[Callable[[], object]]:
        client = self._client.with_options(timeout=PROBE_SECONDS)
        return client.models.list, partial(
            client.chat.completions.create, model=self.model, messages=[]
        )

    def attempt(self, prompt: Prompt) -> Reply:
        import openai

        options: dict[str, Any] = {
            "messages": [{"role": m.role, "content": m.text} for m in prompt.messages],
            "temperature": self.temperature,
            "reasoning_effort": self.effort,
            self.limit_field: self.token_limit,
        }
        chosen = {name: value for name, value in options.items() if value is not None}
        try:
            raw = self._client.chat.completions.with_raw_response.create(model=self.model, **chosen)
            response = raw.parse()
        except (openai.OpenAIError, ValueError) as error:
            return self.failure(error)
        if not getattr(response, "choices", None):
            return self.failure(ValueError(f"the answer is no chat completion: {raw.text}"), raw)
        choice = response.choices[0]
        message = choice.message
        reasoning = getattr(message, "reasoning_content", None) or getattr(message, "reasoning", "")
        stop = Stop.REFUSED if message.refusal else _STOPS.get(choice.finish_reason, Stop.COMPLETE)
        unreported = self.largest_usage(prompt) if message.content or reasoning else Usage()
        usage = _usage(response.usage) if response.usage else unreported
        return self.reply(_text(message.content), _text(reasoning), stop, usage)


def _text(content: Any) -> str:
    """Some servers, such as Mistral's, give a list of parts."""
    if isinstance(content, str):
        return content
    return "".join(part["text"] for part in content or () if part["type"] == "text")


def _usage(counts: Any) -> Usage:
    details = counts.prompt_tokens_details
    cached = (getattr(details, name, 0) or 0 for name in ("cached_tokens", "cache_write_tokens"))
    return Usage(counts.prompt_tokens or 0, counts.completion_tokens or 0, *cached)
