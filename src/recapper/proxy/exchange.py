"""One request's way to the upstream, and its reply's way back."""

import asyncio
import logging
from collections.abc import Mapping
from contextlib import aclosing, suppress
from dataclasses import dataclass, field, replace

import httpx2
from cachetools import LRUCache
from starlette.requests import Request

from recapper.errors import BudgetError, InputError, StoreError
from recapper.memory.last_messages import PlacementError
from recapper.proxy.apis import Api, is_other_chat
from recapper.proxy.chat_request import ChatRequest, encoded
from recapper.proxy.downstream import Downstream
from recapper.proxy.fitting import Fitted, Fitter
from recapper.proxy.ingest import LARGE
from recapper.proxy.lookups import rounds_for
from recapper.proxy.lookups.rounds import Rounds
from recapper.proxy.metrics import Metrics
from recapper.proxy.names import Naming
from recapper.proxy.refusal import RefusalError
from recapper.proxy.replies import Feedback, StreamWatch, feedback_in
from recapper.proxy.upstream import Upstream

logger = logging.getLogger("recapper")
_KEY_REFUSED = (401, 402, 403, 429)
_ACCEPTED_KEYS = 100_000


@dataclass(frozen=True)
class Services:
    """What all requests share."""

    upstream: Upstream
    fitter: Fitter
    metrics: Metrics
    naming: Naming
    memory_tools: bool  # whether the model is offered the search and read tools
    accepted: LRUCache[str, bool] = field(default_factory=lambda: LRUCache(_ACCEPTED_KEYS))  # by digest of the keys


class Exchange:
    def __init__(self, services: Services, request: Request, client: Downstream) -> None:
        self._services, self._request, self._client = services, request, client
        self._upstream, self._fitter, self._metrics = services.upstream, services.fitter, services.metrics
        self._last_tried: Fitted | None = None

    async def run(self, api: Api | None, body: bytes) -> None:
        try:
            if api:
                await self._chat(ChatRequest.of(self._request, api, body, self._services.naming))
            elif is_other_chat(self._request.method, self._request.scope["path"]):
                raise InputError("Only the chat APIs of OpenAI and Anthropic are fitted.")
            else:
                await self._pass(body, {})
        except PlacementError as error:
            advice = "These messages fit nowhere in the conversation, or in several places. Send more of them."
            raise RefusalError(400, "unplaced_messages", advice) from error
        except InputError as error:  # the upstream may know a format that recapper does not, and explains its own
            if self._client.status is not None:
                raise RefusalError(502, "upstream_failed", "The upstream's reply cannot be read.") from error
            logger.warning("A chat request went through unfitted. %s", error)
            self._metrics.unfitted.inc()
            await self._pass(body, {"x-recapper-unfitted": "true"})
        except BudgetError as error:
            raise RefusalError(400, "over_budget", str(error)) from error
        except StoreError as error:
            raise RefusalError.for_store(error) from error

    async def _chat(self, request: ChatRequest) -> None:
        accepted, keys = self._services.accepted, request.credentials.tenant
        must_be_known = len(request.raw) >= LARGE or self._services.naming.names_tenants
        if must_be_known and not accepted.get(keys) and await self._relay_refusal_of_key(request):
            return
        try:
            await (self._count(request) if request.only_counts else self._complete(request))
        finally:  # a client may hang up as soon as it has the last event
            if self._client.status in (200, *_KEY_REFUSED):
                accepted[keys] = self._client.status == 200

    async def _relay_refusal_of_key(self, request: ChatRequest) -> bool:
        """Find out whether the upstream refuses the caller, before anything is stored.

        It matters where the request would take long to store, or would go into a memory that other keys use.
        """
        async with self._upstream.send(self._request, request.without_prompt) as reply:
            if refused := reply.status_code in _KEY_REFUSED:
                await self._stream(reply, {}, None)
        return refused

    async def _count(self, request: ChatRequest) -> None:
        fitted = await self._fitter.rehearse(_for_round(request, self._rounds(request)))
        async with self._upstream.send(self._request, fitted.body, beta=fitted.beta) as reply:
            await self._stream(reply, fitted.headers, None)

    async def _complete(self, request: ChatRequest) -> None:
        rounds = self._rounds(request)
        relayed = self._client.copy = []
        try:
            await self._ask(_for_round(request, rounds), rounds)
            while rounds and rounds.continues:
                rounds.answer(await self._fitter.look_up(_for_round(request, rounds), rounds.lookups))
                await self._ask(_for_round(request, rounds), rounds)
        finally:  # also after a hang-up, which may follow the last event
            if self._last_tried and self._client.status == 200:
                self._fitter.keeper.keep(request, self._last_tried.chat, relayed)

    def _rounds(self, request: ChatRequest) -> Rounds | None:
        return rounds_for(request) if self._services.memory_tools else None

    async def _ask(self, request: ChatRequest, rounds: Rounds | None) -> None:
        """Fit the request and send it, and once more if the upstream finds it too long."""
        fitted = await self._fitter.fit(request)
        overflow = await self._try(request, rounds, fitted, added := fitted.headers)
        if overflow and (tighter := await self._tighter(request, fitted)):
            self._metrics.retries.inc()
            added = tighter.headers | {"x-recapper-retried": "true"}
            overflow = await self._try(request, rounds, tighter, added)
        if overflow:  # the cause may be one that no cut can cure, such as `max_tokens`
            with suppress(StoreError):
                await asyncio.to_thread(fitted.chat.forget_overflow)
            await self._client.answer(*overflow, added)

    async def _pass(self, body: bytes, added: Mapping[str, str]) -> None:
        async with self._upstream.send(self._request, body) as reply:
            await self._stream(reply, added, None)

    async def _try(
        self, request: ChatRequest, rounds: Rounds | None, fitted: Fitted, added: Mapping[str, str]
    ) -> tuple[httpx2.Response, bytes] | None:
        """Relay the reply, unless it says that the request was too long. That one is returned."""
        self._last_tried = fitted
        async with self._upstream.send(self._request, fitted.body, readable=True, beta=fitted.beta) as reply:
            if request.streams and reply.is_success and not rounds:
                await self._stream(reply, added, fitted)
                return None
            if rounds and reply.is_success and reply.headers.get("content-type", "").startswith("text/event-stream"):
                await self._stream_round(reply, added, fitted, rounds)
                return None
            content = b"".join([chunk async for chunk in reply.aiter_raw()])
        if (feedback := feedback_in(reply.status_code, content)).overflow:
            return reply, content
        if not await self._fitter.learn(fitted, feedback):
            added = {**added, "x-recapper-truncated": "true"}
        shown = rounds.join_reply(content) if rounds and reply.is_success else content
        if not (rounds and rounds.continues):
            await self._client.answer(reply, shown, added, rewritten=shown != content)
        return None

    async def _tighter(self, request: ChatRequest, refused: Fitted) -> Fitted | None:
        await self._fitter.learn(refused, Feedback(overflow=True))
        with suppress(BudgetError, PlacementError, StoreError):  # the upstream's refusal says more than these
            fitted = await self._fitter.fit(request)
            if fitted.context.report.counted < refused.context.report.counted:
                return fitted
        return None

    async def _stream(self, reply: httpx2.Response, added: Mapping[str, str], fitted: Fitted | None) -> None:
        await self._client.begin(reply, added)
        watch = StreamWatch()
        async with aclosing(reply.aiter_raw()) as chunks:
            async for chunk in chunks:
                # Learnt first, since a client that has the last event hangs up, and may send its next request.
                if fitted and (feedback := watch.news_in(chunk)):
                    await self._fitter.learn(fitted, feedback)
                await self._client.write(chunk)
        await self._client.end()

    async def _stream_round(
        self, reply: httpx2.Response, added: Mapping[str, str], fitted: Fitted, rounds: Rounds
    ) -> None:
        await self._client.begin(reply, added, rewritten=True)
        watch = StreamWatch()
        async for event in httpx2.EventSource(reply, max_event_size=None):
            if feedback := watch.news_in(f"data:{event.data}\n".encode()):
                await self._fitter.learn(fitted, feedback)
            for name, data in rounds.join_event(event.event, event.data):
                await self._client.write_event(name, data)
        if not rounds.continues:
            await self._client.end()


def _for_round(request: ChatRequest, rounds: Rounds | None) -> ChatRequest:
    """The request with the proxy's tools, and with the lookups that have been made so far."""
    if rounds is None:
        return request
    body = rounds.offer(request.body)
    return replace(request, body=body, raw=encoded(body), hidden=tuple(rounds.hidden))
