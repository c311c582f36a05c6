"""One way to ask any chat model for text."""

import math
import re
from dataclasses import replace
from functools import cached_property
from typing import Any

from recapper import telemetry
from recapper.errors import ModelOverflowError, SettingsError
from recapper.flow import Flow, wait
from recapper.messages import Message
from recapper.models.backends import Backend, FunctionBackend, LangChainBackend, Request, text_of
from recapper.models.failures import status, wording
from recapper.models.guard import Guard
from recapper.models.listing import Listing
from recapper.models.providers import Endpoint, refuse_unused
from recapper.models.reply import Reply, encodable
from recapper.models.sdk import AnthropicBackend, OpenAIBackend
from recapper.models.usage import Meter, output_tokens, prompt_tokens
from recapper.text.tokens import estimate

DEFAULT_WINDOW = 32_000
DEFAULT_TIMEOUT = 60.0  # seconds
_QUICK_REPLY, _TOKENS_A_SECOND = 1500, 25  # unless a timeout is given, a longer reply has more time at this pace
_USUAL_OUTPUT_CAP = 4096
REASONING_TOKENS = 8192
SHORTEST_ANSWER = 32
SMALLEST_SERVER_WINDOW = 2048
_OUTPUT_LIMIT = re.compile(r"max_tokens|max_completion_tokens|(in|for) the completion|output tokens")
_REPEATS = re.compile(r"(.)\1{3,}", re.DOTALL)


class Model:
    """`source` is "provider:name", a name for `client`, a LangChain chat model, or a function of OpenAI messages."""

    def __init__(
        self,
        source: Any,
        *,
        client: Any = None,
        base_url: str | None = None,
        api_key: str | None = None,
        temperature: float | None = None,
        window: int | None = None,
        timeout: float | None = None,
        retries: int = 2,
    ) -> None:
        if window is not None and (not isinstance(window, int) or window <= SHORTEST_ANSWER):
            raise SettingsError(f"window must be a number of tokens above {SHORTEST_ANSWER}, not {window!r}.")
        if temperature is not None and not (isinstance(temperature, int | float) and 0 <= temperature <= 2):
            raise SettingsError(f"temperature must be from 0 to 2, not {temperature!r}.")
        self._backend = _backend(source, client, base_url, api_key, temperature)
        self.name = self._backend.name
        self._window = window
        self._guard = Guard(self.name, DEFAULT_TIMEOUT if timeout is None else timeout, retries)
        self._timeout = timeout
        self._reasons = False

    def __repr__(self) -> str:
        return f"Model({self.name!r})"

    @property
    def window(self) -> int:
        return self._window or self._backend.window or (self._listing and self._listing.window) or DEFAULT_WINDOW

    def price(self, input_tokens: int, output_tokens: int) -> float | None:
        """In US dollars, at the list price for uncached input."""
        return self._listing.price(input_tokens, output_tokens) if self._listing else None

    def complete(self, messages: list[Message], *, max_tokens: int, meter: Meter, json: bool = False) -> Flow[str]:
        """A finished, non-blank answer without reasoning, or a `ModelError`.

        `max_tokens` is the size wanted. The model is allowed more, so that a slightly long answer still arrives whole.
        """
        return (yield from self._reply(messages, max_tokens, meter, json=json, cached=False)).answer(self.name)

    def write(self, messages: list[Message], *, max_tokens: int, meter: Meter) -> Flow[tuple[str, bool]]:
        """The whole lines of an answer, and whether that is all of it. A follow-up may reuse the first message."""
        reply = yield from self._reply(messages, max_tokens, meter, json=False, cached=True)
        if reply.stop in ("length", "max_tokens") and not reply.starved and "\n" in reply.text.strip():
            return replace(reply, text=reply.text.rpartition("\n")[0], stop="").answer(self.name), False
        return reply.answer(self.name), True

    def _reply(
        self, messages: list[Message], max_tokens: int, meter: Meter, *, json: bool, cached: bool
    ) -> Flow[Reply]:
        yield from wait(lambda: self._listing)  # the first look-up is too slow for an event loop
        messages = [m | {"content": encodable(m["content"])} if isinstance(m["content"], str) else m for m in messages]
        prompt = "\n".join(text_of(m["content"]) for m in messages)
        size = estimate(prompt) + 4 * len(messages)
        if self.window - size < min(max_tokens, SHORTEST_ANSWER):
            raise ModelOverflowError(f"The prompt is too long for the {self.window}-token window of {self.name}.")

        timeout = self._timeout or DEFAULT_TIMEOUT + max(max_tokens - _QUICK_REPLY, 0) / _TOKENS_A_SECOND
        with telemetry.calling_model(*self._backend.identity) as span:
            reply = yield from self._ask(Request(messages, max_tokens, json, timeout, cached), size, meter)
            telemetry.record_usage(span, prompt_tokens(reply.usage), output_tokens(reply.usage))
        if not self._backend.reports_overflow and _was_truncated(prompt, prompt_tokens(reply.usage)):
            raise ModelOverflowError(f"The server of {self.name} read only part of the prompt. Give its true window.")
        return reply

    @cached_property
    def _listing(self) -> Listing | None:
        return self._backend.listing()

    def _ask(self, wanted: Request, size: int, meter: Meter) -> Flow[Reply]:
        def send(limit: int) -> Flow[Reply]:
            return self._guard.run(lambda: self._within_cap(replace(wanted, limit=limit), wanted.limit, size, meter))

        def allowance() -> int:
            return min(2 * wanted.limit + (REASONING_TOKENS if self._reasons else SHORTEST_ANSWER), self.window - size)

        reply = yield from send(limit := allowance())
        if self._backend.takes_limit and (reply.reasoned or reply.starved):
            self._reasons = True
            if reply.starved and allowance() > limit:
                reply = yield from send(allowance())
        return reply

    def _within_cap(self, request: Request, wanted: int, size: int, meter: Meter) -> Flow[Reply]:
        """Servers cap the output, or count it against the window. The headroom is given up before the call is."""
        lower = [limit for limit in (wanted, _USUAL_OUTPUT_CAP) if limit < request.limit and limit <= wanted]
        try:
            return (yield from self._metered(request, size, meter))
        except Exception as error:
            blamed = self._backend.takes_limit and status(error) == 400 and _OUTPUT_LIMIT.search(wording(error))
            if not (blamed and lower):
                raise
        return (yield from self._within_cap(replace(request, limit=lower[0]), wanted, size, meter))

    def _metered(self, request: Request, size: int, meter: Meter) -> Flow[Reply]:
        meter.add(calls=1)
        reply = yield from self._backend.send(request)
        read, written = prompt_tokens(reply.usage) or size, output_tokens(reply.usage) or estimate(reply.text)
        meter.add(input_tokens=read, output_tokens=written, cost=self.price(read, written))
        return reply


def _was_truncated(prompt: str, reported: int | None) -> bool:
    """The count stops at a window's usual size, a power of two, or is lower than any tokenizer would give."""
    if reported is None:
        return False
    expected = estimate(_REPEATS.sub(r"\1", prompt))  # tokenizers make little of padding and rules
    at_a_window = reported > SMALLEST_SERVER_WINDOW / 2 and abs(reported - 2 ** round(math.log2(reported))) <= 4
    return (at_a_window and reported < expected) or (expected > SMALLEST_SERVER_WINDOW and reported < 0.4 * expected)


def _backend(source: Any, client: Any, base_url: str | None, api_key: str | None, temperature: float | None) -> Backend:
    if client is not None:
        refuse_unused("a client", base_url=base_url, api_key=api_key)
        if not isinstance(source, str) or not _is_client(client):
            raise SettingsError('Pass an OpenAI or Anthropic client with a name: Model("name", client=client).')
        kind = OpenAIBackend if hasattr(client, "chat") else AnthropicBackend
        return kind(source, source, lambda: client, str(client.base_url), None, temperature)
    if isinstance(source, str):
        endpoint = Endpoint(source, base_url, api_key)
        kind = AnthropicBackend if endpoint.provider.id == "anthropic" else OpenAIBackend
        return kind(source, endpoint.model, endpoint.client, endpoint.url, endpoint.provider, temperature)
    if _is_client(source):
        raise SettingsError('A client does not say which model to use. Pass Model("name", client=client).')
    refuse_unused("a LangChain model or a function", base_url=base_url, api_key=api_key, temperature=temperature)
    if hasattr(source, "invoke") and hasattr(source, "ainvoke"):
        return LangChainBackend(source)
    if callable(source):
        return FunctionBackend(source)
    raise SettingsError(f'A model is "provider:name", a LangChain model or a function, not {type(source).__name__}.')


def _is_client(value: object) -> bool:
    return hasattr(value, "with_options") and (hasattr(value, "chat") or hasattr(value, "messages"))
