"""From the body of a chat request to the body that is sent on, and back from the reply to the conversation."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from urllib.parse import quote
from weakref import WeakValueDictionary

from recapper.errors import StoreError
from recapper.formats import binding
from recapper.formats.identity import same
from recapper.memory.conversation import Conversation
from recapper.memory.memory import Memory
from recapper.messages import Call, Message, Result
from recapper.proxy.chat_request import ChatRequest, encoded
from recapper.proxy.edits import former_name
from recapper.proxy.fit_call import FitCall
from recapper.proxy.ingest import Ingester
from recapper.proxy.keeping import Keeper
from recapper.proxy.metrics import Metrics
from recapper.proxy.names import without_last_reply, without_system
from recapper.proxy.replies import Feedback
from recapper.proxy.usage import UsageWriter
from recapper.view.report import Context

logger = logging.getLogger("recapper")


@dataclass(frozen=True)
class Fitted:
    chat: Conversation
    context: Context
    body: bytes
    beta: str | None = None  # of Anthropic's, that the body now needs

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
    def __init__(self, memory: Memory, metrics: Metrics, ingester: Ingester | None) -> None:
        self._memory = memory.using(stub_handles=False)  # as most requests need it
        self._metrics, self._ingester = metrics, ingester
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._usage = UsageWriter()
        self.keeper = Keeper(self._turn)

    async def fit(self, request: ChatRequest) -> Fitted:
        name, before = self._names(request)
        with self._metrics.fit_seconds.time():
            await self._usage.flush((name, before))
            if request.caller.carry_over:  # it may draw on what the user has just been told elsewhere
                await self.keeper.flush(
                    lambda chat: chat.user == request.caller.user and chat.name not in (name, before)
                )
            if not request.caller.whole:  # the list may begin with the last reply, which must then be in the log
                await self.keeper.flush(lambda chat: chat.name == name)
            async with self._turn(name):
                if name != before or _may_be_an_edit(request):
                    await asyncio.to_thread(self._follow_name, request, name, before)
                fitted = await self._fit(request, FitCall.of(request, name))
                self.keeper.expect(fitted.chat)
        self._metrics.count(fitted.context, fitted.tokens_before)
        return fitted

    async def look_up(self, request: ChatRequest, calls: Sequence[Call]) -> list[Result]:
        """Run the model's calls to the search and read tools."""
        call = FitCall.of(replace(request, hidden=()), self._names(request)[0])
        self._metrics.lookups.inc(len(calls))
        async with self._turn(call.name):
            return await asyncio.to_thread(self._look_up, call, calls)

    async def rehearse(self, request: ChatRequest) -> Fitted:
        """Fit a request that may never be sent. Its conversation is left as it was, and a new one is not stored."""
        names = self._names(request)
        await self._usage.flush(names)
        async with self._turn(names[0]):
            for name in names:
                if history := await asyncio.to_thread(self._memory.conversation(name).history):
                    call = FitCall.of(request, name)
                    try:
                        return await self._fit(request, call)
                    finally:
                        await asyncio.to_thread(self._put_back, call, history)
        call = FitCall.of(request, names[0])
        context = await self._ingester.fit_unstored(request.raw, call) if self._ingester else None
        context = context or await asyncio.to_thread(call.fit_unstored, self._memory.settings)
        return _fitted(request, self._memory.conversation(call.name), context)

    async def learn(self, fitted: Fitted, feedback: Feedback) -> bool:
        """Returns False if the upstream seems to have truncated the request. The reply is never lost over it."""
        chat, context, tokens = fitted.chat, fitted.context, feedback.prompt_tokens
        if feedback.overflow:
            try:
                await asyncio.to_thread(chat.report_overflow, context)
            except StoreError as error:
                logger.error("%s", error)
        elif tokens:
            self._usage.write(chat, context, tokens)
            if context.report.calibration.was_truncated(context.report.counted, tokens):
                self._metrics.truncations.inc()
                return False
        return True

    async def flush(self) -> None:
        """Store what is still waiting, before the process ends."""
        await self._usage.flush()
        await self.keeper.flush()

    async def _fit(self, request: ChatRequest, call: FitCall) -> Fitted:
        if self._ingester:
            await self._ingester.prepare(request.raw, call, self._memory)
        # Opening a user's conversation checks its owner in the store. Any other waits for nothing.
        chat = await asyncio.to_thread(call.open, self._memory) if call.user else call.open(self._memory)
        if request.hidden:
            return _fitted(request, chat, await asyncio.to_thread(_fit_and_take_back, chat, call, len(request.hidden)))
        return _fitted(request, chat, await chat.afit(**call.arguments))

    def _names(self, request: ChatRequest) -> tuple[str, str]:
        return request.caller.conversation(request.messages, self._memory.settings.ceiling)

    def _turn(self, name: str) -> asyncio.Lock:
        """Requests that share a log take turns, since one may rename it, or store its history in several steps."""
        return self._turns.setdefault(name, asyncio.Lock())

    def _follow_name(self, request: ChatRequest, name: str, before: str) -> None:
        """A conversation with no id is named after its first messages, so its name changes when they do."""
        if (user := request.caller.user) and _may_be_an_edit(request):
            before = former_name(self._memory, user, name, before, request.messages)
        if before != name:
            with suppress(StoreError):  # another process made it at the same moment, or `fit` is about to fail too
                self._memory.rename(before, name)

    def _put_back(self, call: FitCall, history: list[Message]) -> None:
        """The last reply is added and not fitted, since that could compact the conversation."""
        chat, asked = call.open(self._memory), without_last_reply(history) or history
        chat.fit(**replace(call, messages=asked, whole=True).arguments)
        chat.add(history[len(asked) :])

    def _look_up(self, call: FitCall, lookups: Sequence[Call]) -> list[Result]:
        """Chats that open alike share a log, and another's request may move its branch at any moment."""
        chat = call.open(self._memory)
        if call.whole and not _is_current(chat, call):
            chat.fit(**call.arguments)
        results = [Result(lookup.id, chat.run_tool(lookup.name, lookup.arguments)) for lookup in lookups]
        if call.whole and not _is_current(chat, call):  # it was moved by another process
            return [Result(lookup.id, "Error: the memory was busy. Call again.") for lookup in lookups]
        return results


def _may_be_an_edit(request: ChatRequest) -> bool:
    """Whether it may be another of the user's conversations under a new name, whose old text could be recalled."""
    return request.caller.carry_over and not request.caller.conversation_id


def _fit_and_take_back(chat: Conversation, call: FitCall, hidden: int) -> Context:
    """The client will not send the last `hidden` messages, so its next request must find the log without them."""
    context = chat.fit(**call.arguments)
    for _ in range(hidden):
        chat.pop()
    return context


def _is_current(chat: Conversation, call: FitCall) -> bool:
    stored, sent = without_system(chat.history()), without_system(call.messages)
    return len(stored) == len(sent) and all(map(same, stored, sent))


def _fitted(request: ChatRequest, chat: Conversation, context: Context) -> Fitted:
    if (context.messages, context.system) == (request.messages, request.api.system(request.body)):
        return Fitted(chat, context, request.raw)
    body = request.api.with_messages(request.body, context.messages, context.system)
    if request.api.name == "anthropic" and (
        thinking := binding.dropping_stale_thinking(str(body.get("model")), body.get("thinking"), context.messages)
    ):
        return Fitted(chat, context, encoded(body | {"thinking": thinking}), binding.BETA)
    return Fitted(chat, context, encoded(body))
