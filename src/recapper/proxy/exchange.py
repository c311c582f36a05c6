"""One request's way to the upstream, and its reply's way back."""

import asyncio
import logging
from collections.abc import Mapping
from contextlib import aclosing, suppress
from dataclasses import dataclass

import httpx2
from starlette.requests import Request
from starlette.types import Send

from recapper.errors import BudgetError, InputError, StoreError
from recapper.proxy.fitting import Api, Fitted, Fitter
from recapper.proxy.metrics import Metrics
from recapper.proxy.names import Caller
from recapper.proxy.refusal import RefusalError
from recapper.proxy.replies import Feedback, StreamWatch, feedback_in
from recapper.proxy.upstream import Upstream, end_to_end

logger = logging.getLogger("recapper")


@dataclass
class Exchange:
    upstream: Upstream
    fitter: Fitter
    metrics: Metrics
    request: Request
    send: Send
    status: int | None = None  # once the client has been told it

    async def run(self, api: Api | None, body: bytes) -> None:
        if api is None:
            await self._pass(body, {})
            return
        caller = Caller.of(self.request.headers.raw, self.request.scope["query_string"])
        try:
            fitted = await self.fitter.fit(api, caller, body)
        except InputError as error:  # the upstream may know a format that recapper does not, and explains its own
            logger.warning("A chat request went through unfitted. %s", error)
            self.metrics.unfitted.inc()
            await self._pass(body, {"x-recapper-unfitted": "true"})
            return
        except BudgetError as error:
            raise RefusalError(400, "over_budget", str(error)) from error
        except StoreError as error:
            raise RefusalError.for_store(error) from error

        overflow = await self._try(fitted, added := fitted.headers)
        if overflow and (tighter := await self._tighter(fitted, api, caller, body)):
            self.metrics.retries.inc()
            overflow = await self._try(tighter, added := tighter.headers | {"x-recapper-retried": "true"})
        if overflow:  # the cause may be one that no cut can cure, such as `max_tokens`
            with suppress(StoreError):
                await asyncio.to_thread(fitted.chat.forget_overflow)
            await self._answer(*overflow, added)

    async def _pass(self, body: bytes, added: Mapping[str, str]) -> None:
        async with self.upstream.send(self.request, body) as reply:
            await self._stream(reply, added, None)

    async def _try(self, fitted: Fitted, added: Mapping[str, str]) -> tuple[httpx2.Response, bytes] | None:
        """Relay the reply, unless it says that the request was too long. That one is returned."""
        async with self.upstream.send(self.request, fitted.body, readable=True) as reply:
            if fitted.streams and reply.is_success:
                await self._stream(reply, added, fitted)
                return None
            content = b"".join([chunk async for chunk in reply.aiter_raw()])
        if (feedback := feedback_in(reply.status_code, content)).overflow:
            return reply, content
        whole = await self.fitter.learn(fitted, feedback)
        await self._answer(reply, content, added if whole else {**added, "x-recapper-truncated": "true"})
        return None

    async def _tighter(self, refused: Fitted, api: Api, caller: Caller, body: bytes) -> Fitted | None:
        await self.fitter.learn(refused, Feedback(overflow=True))
        with suppress(BudgetError, StoreError):  # the upstream's refusal says more than these
            fitted = await self.fitter.fit(api, caller, body)
            if fitted.context.report.counted < refused.context.report.counted:
                return fitted
        return None

    async def _answer(self, reply: httpx2.Response, content: bytes, added: Mapping[str, str]) -> None:
        await self._begin(reply, added)
        await self.send({"type": "http.response.body", "body": content})

    async def _stream(self, reply: httpx2.Response, added: Mapping[str, str], fitted: Fitted | None) -> None:
        await self._begin(reply, added)
        watch = StreamWatch()
        async with aclosing(reply.aiter_raw()) as chunks:
            async for chunk in chunks:
                # Learnt first, since a client that has the last event hangs up, and may send its next request.
                if fitted and (feedback := watch.news_in(chunk)):
                    await self.fitter.learn(fitted, feedback)
                await self.send({"type": "http.response.body", "body": chunk, "more_body": True})
        await self.send({"type": "http.response.body"})

    async def _begin(self, reply: httpx2.Response, added: Mapping[str, str]) -> None:
        headers = end_to_end(reply.headers.raw, *added) + [(k.encode(), v.encode()) for k, v in added.items()]
        self.status = reply.status_code
        await self.send({"type": "http.response.start", "status": reply.status_code, "headers": headers})
