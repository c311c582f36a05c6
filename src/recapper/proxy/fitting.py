"""From the body of a chat request to the body that is sent on, and back from the reply to the conversation."""

import asyncio
import logging
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias
from urllib.parse import quote
from weakref import WeakValueDictionary

from recapper.errors import InputError, StoreError
from recapper.formats.intake import dumps
from recapper.memory.conversation import Conversation
from recapper.memory.memory import Memory
from recapper.proxy.metrics import Metrics
from recapper.proxy.names import Caller
from recapper.proxy.replies import Feedback, object_in
from recapper.view.report import Context

Api: TypeAlias = Literal["openai", "anthropic"]

logger = logging.getLogger("recapper")
_ROUTES: dict[Api, re.Pattern[str]] = {
    "openai": re.compile("/chat/completions/?$"),
    "anthropic": re.compile("(^|/v1)/messages/?$"),
}
_SCHEMAS = ("tools", "functions", "response_format", "output_config")  # providers write these into the prompt


@dataclass(frozen=True)
class Fitted:
    chat: Conversation
    context: Context
    body: bytes
    streams: bool

    @property
    def tokens_before(self) -> int:
        """With the correction that reported usage has made to the context's size, so that the two compare."""
        report = self.context.report
        return round(report.history_tokens * self.context.tokens / max(report.counted, 1))

    @property
    def headers(self) -> dict[str, str]:
        return {
            "x-recapper-tokens-before": str(self.tokens_before),
            "x-recapper-tokens-after": str(self.context.tokens),
            "x-recapper-conversation": quote(self.chat.name),
        }


class Fitter:
    def __init__(self, memory: Memory, metrics: Metrics) -> None:
        self._memory, self._metrics = memory, metrics
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def fit(self, api: Api, caller: Caller, body: bytes) -> Fitted:
        fields = object_in(body)
        if not (isinstance(messages := fields.get("messages"), list) and messages):
            raise InputError("The body is not a JSON object with a list of messages.")
        # For Anthropic it is never None, or else facts might be given a system message, which it refuses.
        system = (fields.get("system") or "") if api == "anthropic" else None
        name, before = caller.conversation(messages, self._memory.settings.ceiling)
        with self._metrics.fit_seconds.time():
            # Requests that share a log take turns, or one would move the branch from under another's notes.
            async with self._turns.setdefault(name, asyncio.Lock()):
                chat = await asyncio.to_thread(self._open, name, before, caller.user)
                whole = not caller.conversation_id
                context = await chat.afit(messages, tools=_schemas(fields), system=system, whole=whole)
        if (context.messages, context.system) != (messages, system):
            fields |= {"messages": context.messages} | ({"system": context.system} if context.system else {})
            body = dumps(fields).encode(errors="backslashreplace")  # half an emoji goes on as the escape it came in
        fitted = Fitted(chat, context, body, streams=bool(fields.get("stream")))
        self._metrics.count(context, fitted.tokens_before)
        return fitted

    async def learn(self, fitted: Fitted, feedback: Feedback) -> bool:
        """Returns False if the upstream seems to have truncated the request. The reply is never lost over it."""
        chat, context, tokens = fitted.chat, fitted.context, feedback.prompt_tokens
        try:
            if feedback.overflow:
                await asyncio.to_thread(chat.report_overflow, context)
            elif tokens and not await asyncio.to_thread(chat.report_usage, context, tokens):
                self._metrics.truncations.inc()
                return False
        except StoreError as error:
            logger.error("%s", error)
        return True

    def _open(self, name: str, before: str, user: str | None) -> Conversation:
        if before != name:
            with suppress(StoreError):  # another process made it at the same moment, or `fit` is about to fail too
                self._memory.rename(before, name)
        return self._memory.conversation(name, user=user)


def api_of(method: str, path: str) -> Api | None:
    return next((api for api, route in _ROUTES.items() if method == "POST" and route.search(path)), None)


def _schemas(fields: dict[str, Any]) -> list[Any]:
    given = filter(None, map(fields.get, _SCHEMAS))
    return [schema for value in given for schema in (value if isinstance(value, list) else [value])]
