"""Chat through the OpenAI and Anthropic SDKs."""

import inspect
import re
from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any

from recapper.errors import ModelError, ModelSetupError
from recapper.flow import Flow
from recapper.models.backends import Backend, Request, has_block, text_of
from recapper.models.calling import call
from recapper.models.failures import is_overflow, status, wording
from recapper.models.listing import Listing, look_up
from recapper.models.providers import Provider, provider_at
from recapper.models.reply import Reply
from recapper.models.usage import read

OLLAMA_WINDOW = 4096  # the server's default on small machines, whatever the model could take
_UNSUPPORTED = re.compile(r"unsupported|not supported|unrecognized|unknown|not permitted")


class SdkBackend(Backend):
    """Optional parameters go in the body as they are. One that the server rejects is left out from then on."""

    takes_limit = True

    def __init__(
        self,
        name: str,
        model: str,
        client: Callable[[], Any],
        url: str,
        named: Provider | None,
        temperature: float | None,
    ) -> None:
        """`named` is the provider in the model's name. The provider that owns the address comes before it."""
        owner = provider_at(url)
        provider = owner or named
        self.name = name
        self.reports_overflow = owner is not None
        self._model = model
        self._client = client
        self._provider = provider.id if provider else None
        self._options: dict[str, Any] = dict(provider.no_thinking) if provider else {}
        if temperature is not None:
            self._options["temperature"] = temperature
        self._rejected: frozenset[str] = frozenset()
        if self._provider == "ollama":
            self.window = OLLAMA_WINDOW

    @property
    def identity(self) -> tuple[str, str]:
        return self._provider or "custom", self._model

    def listing(self) -> Listing | None:
        return None if self._provider == "ollama" else look_up(self._model, self._provider)

    def send(self, request: Request) -> Flow[Reply]:
        while True:  # each round rejects one more of a few parameters
            options = {key: value for key, value in self._offer(request).items() if key not in self._rejected}
            try:
                return self._read((yield from call(partial(self._post, request, options), request.timeout)))
            except Exception as error:
                if not (rejected := _rejected(error, options)):
                    raise
                self._rejected |= rejected

    def _post(self, request: Request, options: dict[str, Any]) -> Any:
        client = self._client().with_options(max_retries=0, timeout=request.timeout)
        # A connection that an async client keeps open fails when it is next used from another event loop.
        headers = {"Connection": "close"} if inspect.iscoroutinefunction(client.close) else {}
        return self._create(client, request, model=self._model, extra_body=options, extra_headers=headers)

    def _offer(self, request: Request) -> dict[str, Any]:
        return self._options

    @abstractmethod
    def _create(self, client: Any, request: Request, **arguments: Any) -> Any: ...

    @abstractmethod
    def _read(self, response: Any) -> Reply: ...


class OpenAIBackend(SdkBackend):
    def _offer(self, request: Request) -> dict[str, Any]:
        # The old name comes first: servers that lack the new one ignore it, and would write without limit.
        options = self._options | {
            "max_completion_tokens" if "max_tokens" in self._rejected else "max_tokens": request.limit
        }
        # Providers refuse JSON mode unless the prompt says the word.
        if request.json and any("json" in text_of(m.get("content")).lower() for m in request.messages):
            options["response_format"] = {"type": "json_object"}
        return options

    def _create(self, client: Any, request: Request, **arguments: Any) -> Any:
        return client.chat.completions.create(messages=request.messages, **arguments)

    def _read(self, response: Any) -> Reply:
        if not (choices := read(response, "choices")):
            raise _not_a_reply(self.name, response)
        message, usage = read(choices[0], "message"), read(response, "usage")
        stop = "refusal" if read(message, "refusal") else str(read(choices[0], "finish_reason")).lower()
        reasoned = (
            read(message, "reasoning_content")
            or read(message, "reasoning")
            or read(usage, "completion_tokens_details", "reasoning_tokens")
        )
        return Reply(text_of(read(message, "content")), stop, usage, bool(reasoned))


class AnthropicBackend(SdkBackend):
    def _create(self, client: Any, request: Request, **arguments: Any) -> Any:
        if system := [text_of(m["content"]) for m in request.messages if m["role"] == "system"]:
            arguments["system"] = "\n\n".join(system)
        turns = [m for m in request.marked_messages if m["role"] != "system"]
        return client.messages.create(messages=turns, max_tokens=request.limit, **arguments)

    def _read(self, response: Any) -> Reply:
        if (content := read(response, "content")) is None:
            raise _not_a_reply(self.name, response)
        reasoned = has_block(content, "thinking", "redacted_thinking")
        return Reply(text_of(content), str(read(response, "stop_reason")), read(response, "usage"), reasoned)


def _rejected(error: Exception, options: dict[str, Any]) -> set[str]:
    if status(error) not in (400, 422) or is_overflow(error):
        return set()
    said = wording(error).replace("json_object", "response_format").replace("json mode", "response_format")
    named = {key for key in options if re.search(rf"\b{key}\b", said)}
    # An output limit is also named when its value is too large, which is no reason to give it up.
    return named if _UNSUPPORTED.search(said) else named - {"max_tokens", "max_completion_tokens"}


def _not_a_reply(name: str, response: object) -> Exception:
    """Gateways and llama.cpp can report an error with the status 200."""
    if error := read(response, "error"):
        return _ErrorInBody(error)
    kind = ModelSetupError if isinstance(response, str) else ModelError
    return kind(f"The server of {name} did not send a chat reply. Check the address.")


class _ErrorInBody(Exception):  # noqa: N818 - its name appears in messages
    pass
