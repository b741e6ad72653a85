"""What backends behind an HTTP API share: keys, prices, and errors that keep keys out."""

import os
import re
from collections.abc import Callable, Sequence
from typing import Any, ClassVar
from urllib.parse import urlsplit

import attrs
from attrs import field, frozen

from chirpsmith.config import doc, within
from chirpsmith.discovery.conversation import Prompt, Reply, Stop, Usage
from chirpsmith.errors import BackendError, SettingsError
from chirpsmith_plugins.llms.retrying import OutageError, backend_error, patiently

DEFAULT_MAX_TOKENS = 16_000
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_OVERFLOW_SIGNS = ("context_length", "context length", "context size", "prompt is too long")
_MALFORMED = (AttributeError, LookupError, TypeError, ValueError)
_TOKENS_PER_MESSAGE = 16
_SHORTEST_SECRET = 8
PROBE_SECONDS = 10.0


@frozen(slots=False)
class Hosted:
    provider: ClassVar[str]
    official_url: ClassVar[str]

    model: str = field(metadata=doc("The model's name, as in --llm BACKEND:MODEL."))
    base_url: str | None = field(
        default=None, metadata=doc("The address of a compatible server.", free=True)
    )
    api_key_env: str | None = field(
        default=None,
        metadata=doc("The variable that holds the key; the provider's usual one.", free=True),
    )
    max_tokens: int | None = field(
        default=None,
        validator=within(1),
        metadata=doc("The longest reply, reasoning included; 16000 for a paid model."),
    )
    temperature: float | None = field(
        default=None, validator=within(0), metadata=doc("Sent only if set.")
    )
    effort: str | None = field(
        default=None, metadata=doc("The reasoning effort, such as medium. Sent only if set.")
    )
    input_price: float | None = field(
        default=None,
        validator=within(0),
        metadata=doc("Dollars per million input tokens, in place of the listed price.", free=True),
    )
    output_price: float | None = field(
        default=None,
        validator=within(0),
        metadata=doc("Dollars per million output tokens, likewise.", free=True),
    )
    timeout: float = field(
        default=900.0, validator=within(0.01), metadata=doc("Seconds to wait.", free=True)
    )
    retries: int = field(
        default=10,
        validator=within(0),
        metadata=doc("Further tries after a rate limit, server error or silence.", free=True),
    )

    def __attrs_post_init__(self) -> None:
        address = urlsplit(self.url)
        if address.scheme not in ("http", "https") or address.username or address.query:
            raise ValueError("base_url must be a plain http(s) address, with no key in it")
        if not re.fullmatch(r"(\[.+\]|[^:\s]+)(:\d{1,5})?", address.netloc):
            raise ValueError(f"base_url must name a host and perhaps a port, not {address.netloc}")
        if not (self.key.isascii() and self.key.isprintable()):
            raise SettingsError("The key holds a character that no key has, such as a curly quote.")
        if (self.input_price is None) != (self.output_price is None):
            raise ValueError("input_price and output_price must be set together")
        if self.api_key_env and not self.api_key_env.isidentifier():
            raise ValueError("api_key_env takes the name of a variable, not the key itself")
        if not self.key and (self.api_key_env or self.url == self.official_url):
            raise SettingsError(
                f"The {self.provider} backend needs a key in the variable that llm.api_key_env "
                f"names, by default {self.provider.upper()}_API_KEY."
            )
        self.price(Usage())

    @property
    def url(self) -> str:
        usual = os.environ.get(f"{self.provider.upper()}_BASE_URL")
        return (self.base_url or usual or self.official_url).rstrip("/")

    @property
    def local(self) -> bool:
        return urlsplit(self.url).hostname in _LOOPBACK

    @property
    def key(self) -> str:
        """Read when needed and never kept. The provider's key is not sent to another company."""
        elsewhere = self.base_url and not self.local and self.url != self.official_url
        usual = "" if elsewhere else f"{self.provider.upper()}_API_KEY"
        return os.environ.get(self.api_key_env or usual, "").strip()

    @property
    def token_limit(self) -> int | None:
        """A paid model always has one, since the dollar cap needs a bound on each call."""
        paid = self.price(Usage(1000, 1000)) > 0
        return self.max_tokens or (DEFAULT_MAX_TOKENS if paid else None)

    def price(self, usage: Usage) -> float:
        """What `usage` costs in dollars. An unlisted model is free only on this computer."""
        if self.input_price is not None and self.output_price is not None:
            total = usage.input_tokens * self.input_price + usage.output_tokens * self.output_price
            return total / 1e6
        import genai_prices

        counts = genai_prices.Usage(**attrs.asdict(usage))
        for provider in ({"provider_api_url": self.url}, {"provider_id": self.provider}):
            try:
                return float(genai_prices.calc_price(counts, self.model, **provider).total_price)  # type: ignore[call-overload]
            except LookupError:
                continue
        if self.local:
            return 0.0
        raise SettingsError(
            f"No price is listed for {self.model!r} at {self.url}, so the dollar cap cannot be "
            "kept. Set llm.input_price and llm.output_price, per million tokens (0 if it is free)."
        )

    def largest_usage(self, prompt: Prompt) -> Usage:
        """No token is shorter than a byte."""
        size = sum(len(message.text.encode()) + _TOKENS_PER_MESSAGE for message in prompt.messages)
        return Usage(size, self.token_limit or 0)

    def cost_bound(self, prompt: Prompt) -> float:
        return self.price(self.largest_usage(prompt))

    def complete(self, prompt: Prompt) -> Reply:
        blanks: list[Reply] = []

        def attempt() -> Reply:
            try:
                reply = self.attempt(prompt)
            except _MALFORMED as error:  # the SDKs do not check an answer's shape
                reply = self.failure(ValueError(f"its answer is malformed ({error!r})"))
            billed = reply.cost_usd + sum(blank.cost_usd for blank in blanks)
            if reply.stop is Stop.COMPLETE and not (reply.text + reply.reasoning).strip():
                # A blank is asked for again while the call's bound allows. One that was written,
                # and keeps coming, is the model's own answer.
                another = attrs.evolve(reply.usage, output_tokens=self.token_limit or 0)
                affordable = billed + self.price(another) <= self.cost_bound(prompt)
                if (affordable and len(blanks) < self.retries) or not reply.usage.output_tokens:
                    blanks.extend([reply] * affordable)
                    raise OutageError(f"{self.model} at {self.url} gave an empty reply.")
            return attrs.evolve(reply, cost_usd=billed)

        return patiently(attempt, self.retries)

    def check_key(self) -> None:
        """Refuse a wrong key now, at no cost. Any other trouble is left for the first real call."""
        refusal = None
        # A restricted key may be unable to list models, so only a second refusal counts.
        for probe in self.probes() if self.key else ():
            try:
                probe()
                return
            except Exception as error:
                if getattr(error, "status_code", None) != 401:
                    return
                refusal = error
        if refusal:
            self.failure(refusal)

    def attempt(self, prompt: Prompt) -> Reply:
        """One request."""
        raise NotImplementedError

    def probes(self) -> Sequence[Callable[[], object]]:
        """Free requests: for the list of models, and for a reply to no messages."""
        return ()

    def reply(self, text: str, reasoning: str, stop: Stop, usage: Usage) -> Reply:
        text, reasoning = self._without_key(text), self._without_key(reasoning)
        return Reply(text, stop, usage, self.price(usage), self.model, reasoning)

    def failure(self, error: Exception, response: Any = None) -> Reply:
        """An overlong prompt costs one candidate. Any other error is raised."""
        message, status = self._without_key(str(error)), getattr(error, "status_code", None)
        if status in (400, 413) and any(sign in message.lower() for sign in _OVERFLOW_SIGNS):
            return self.reply("", message, Stop.TRUNCATED, Usage())
        hint = " Check the key; llm.api_key_env names its variable." if status in (401, 403) else ""
        cause = " ".join(message.split())[:500].rstrip(".") or "it sent nothing"
        text = f"{self.model} at {self.url} failed: {cause}.{hint}"
        if getattr(error, "code", None) == "insufficient_quota":  # a 429 that will not pass
            raise BackendError(f"{text} The account is out of credit.") from None
        # Not chained: the SDK's error holds the request, and so the key.
        raise backend_error(text, getattr(error, "response", response)) from None

    def _without_key(self, text: str) -> str:
        return text.replace(self.key, "[key]") if len(self.key) >= _SHORTEST_SECRET else text
