"""The ASGI application: two routes of its own, and the upstream's behind them."""

import asyncio
from collections.abc import AsyncIterator, Coroutine
from contextlib import aclosing, asynccontextmanager, suppress
from typing import Any

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from recapper.errors import StoreError
from recapper.memory.memory import Memory
from recapper.proxy.admission import check_host, read_body
from recapper.proxy.apis import api_of
from recapper.proxy.downstream import Downstream
from recapper.proxy.exchange import Exchange, Services
from recapper.proxy.fitting import Fitter
from recapper.proxy.ingest import Ingester
from recapper.proxy.metrics import Metrics
from recapper.proxy.names import Naming
from recapper.proxy.refusal import RefusalError
from recapper.proxy.upstream import Upstream

_HUNG_UP = 499


def create_app(
    memory: Memory,
    upstream: Upstream,
    max_body: int,
    *,
    naming: Naming | None = None,
    ingester: Ingester | None = None,
    memory_tools: bool = False,
) -> Starlette:
    metrics = Metrics()
    fitter = Fitter(memory, metrics, ingester)

    def health(_: Request) -> Response:
        try:
            memory.conversation("health").attempts()  # a read that creates nothing
        except StoreError as error:
            return _response(RefusalError.for_store(error))
        return JSONResponse({"status": "ok", "budget": memory.settings.ceiling, "max_body_bytes": max_body})

    def exposition(_: Request) -> Response:
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        async with aclosing(upstream):
            yield
        await fitter.flush()

    rest = _Relay(Services(upstream, fitter, metrics, naming or Naming(), memory_tools), max_body)
    routes = [Route("/health", health), Route("/metrics", exposition), Route("/{path:path}", rest)]
    return Starlette(routes=routes, lifespan=lifespan)


class _Relay:
    def __init__(self, services: Services, max_body: int) -> None:
        self._services, self._metrics, self._max_body = services, services.metrics, max_body

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, api = Request(scope, receive), api_of(scope["method"], scope["path"])
        client = Downstream(send)
        try:
            with self._metrics.in_flight.track_inprogress(), suppress(ClientDisconnect):
                check_host(request)
                body = await read_body(request, self._max_body)
                await _unless_hung_up(Exchange(self._services, request, client).run(api, body), receive)
        except RefusalError as refusal:
            # A reply that has begun is left unfinished. The server then drops it, so no client takes it for whole.
            if client.status is None:
                await _response(refusal)(scope, receive, send)
            client.status = refusal.status
        self._metrics.requests.labels(api.name if api else "other", client.status or _HUNG_UP).inc()


async def _unless_hung_up(work: Coroutine[Any, Any, None], receive: Receive) -> None:
    """Once the body has been read, all that is left to receive is the disconnect."""
    tasks = asyncio.create_task(work), asyncio.ensure_future(receive())
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
    if not tasks[0].cancelled():
        tasks[0].result()


def _response(refusal: RefusalError) -> Response:
    return JSONResponse(refusal.body, refusal.status)
