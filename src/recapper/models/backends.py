"""What every kind of chat model offers, and the two kinds that bring their own transport."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from recapper.errors import BadReplyError
from recapper.flow import Flow
from recapper.messages import Message
from recapper.models.calling import call
from recapper.models.listing import Listing, look_up
from recapper.models.reply import Reply
from recapper.models.usage import read


@dataclass(frozen=True, slots=True)
class Request:
    messages: list[Message]
    limit: int  # on output tokens
    json: bool
    timeout: float
    cached: bool = False  # another request will begin with the same first message

    @property
    def marked_messages(self) -> list[Message]:
        """The messages for Claude, whose cache holds only what is marked."""
        if not self.cached:
            return self.messages
        first, *rest = self.messages
        block = {"type": "text", "text": first["content"], "cache_control": {"type": "ephemeral"}}
        return [first | {"content": [block]}, *rest]


class Backend(ABC):
    name: str
    window: int | None = None  # where the backend knows better than the listing
    takes_limit = False
    reports_overflow = False  # the server is known to refuse a long prompt, and never to cut it silently

    @abstractmethod
    def send(self, request: Request) -> Flow[Reply]: ...

    @property
    def identity(self) -> tuple[str, str]:
        """The provider and the model, as telemetry names them."""
        return "custom", self.name

    def listing(self) -> Listing | None:
        return None


class FunctionBackend(Backend):
    def __init__(self, function: Callable[..., Any]) -> None:
        self.name = function_name(function)
        self._function = function

    def send(self, request: Request) -> Flow[Reply]:
        text = yield from call(partial(self._function, [dict(m) for m in request.messages]), request.timeout)
        if not isinstance(text, str):
            raise BadReplyError(f"{self.name} must return a string, not {type(text).__name__}.")
        return Reply(text)


class LangChainBackend(Backend):
    def __init__(self, model: Any) -> None:
        self._model = model
        self._id = model_id(model)
        self.name = self._id or type(model).__name__
        window = read(model, "num_ctx") or read(model, "profile", "max_input_tokens")
        self.window = window if isinstance(window, int) else None

    def listing(self) -> Listing | None:
        return look_up(self._id) if self._id else None

    def send(self, request: Request) -> Flow[Reply]:
        # The empty list replaces the callbacks of the surrounding run, which feed its streams.
        config = {"tags": ["nostream"], "callbacks": []}
        is_anthropic = "anthropic" in str(read(self._model, "_llm_type"))
        messages = request.marked_messages if is_anthropic else request.messages
        message = yield from call(
            partial(self._model.invoke, messages, config=config),
            request.timeout,
            partial(self._model.ainvoke, messages, config=config),
        )
        content = getattr(message, "content", message)
        refused = read(message, "additional_kwargs", "refusal") or has_block(content, "refusal")
        stop = "refusal" if refused else _stop_reason(read(message, "response_metadata"))
        return Reply(text_of(content), stop, read(message, "usage_metadata"))


def text_of(content: object) -> str:
    if not isinstance(content, list):
        return content if isinstance(content, str) else ""
    texts = (part if isinstance(part, str) else read(part, "type") == "text" and read(part, "text") for part in content)
    return "".join(text for text in texts if isinstance(text, str))


def has_block(content: object, *kinds: str) -> bool:
    return isinstance(content, list) and any(read(part, "type") in kinds for part in content)


def function_name(function: Callable[..., Any]) -> str:
    return str(getattr(function, "__name__", type(function).__name__))


def model_id(model: object) -> str | None:
    names = (getattr(model, attribute, None) for attribute in ("model_name", "model", "model_id"))
    return next((name for name in names if isinstance(name, str)), None)


def _stop_reason(metadata: object) -> str:
    if read(metadata, "status") == "incomplete":
        return "incomplete"
    reasons = (read(metadata, key) for key in ("finish_reason", "stop_reason", "stopReason", "done_reason"))
    return str(next(filter(None, reasons), "")).lower()
