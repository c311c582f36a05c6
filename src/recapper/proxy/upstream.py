"""The one server that requests go to."""

import logging
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import aclosing, asynccontextmanager, contextmanager
from typing import TypeAlias

import httpx2
from starlette.requests import Request

from recapper.errors import SettingsError
from recapper.proxy.names import CONVERSATION, USER
from recapper.proxy.refusal import RefusalError

Headers: TypeAlias = list[tuple[bytes, bytes]]

logger = logging.getLogger("recapper")
_HOP_BY_HOP = "connection keep-alive proxy-authenticate proxy-authorization proxy-connection te trailer"
_HOP_BY_HOP += " transfer-encoding upgrade"
_NOT_FORWARDED = ("host", "content-length", "expect", CONVERSATION, USER)
_TIMEOUT = httpx2.Timeout(None, connect=10)  # how long a reply may take is for the client to say, by hanging up
_LIMITS = httpx2.Limits(max_connections=None, max_keepalive_connections=100, keepalive_expiry=4)  # servers allow 5 s


class Upstream:
    def __init__(self, url: str) -> None:
        self.url = _checked(url)
        self._base = [segment for segment in self.url.raw_path.split(b"/") if segment]
        self._client = httpx2.AsyncClient(limits=_LIMITS)

    @asynccontextmanager
    async def send(
        self, request: Request, body: bytes, *, readable: bool = False, beta: str | None = None
    ) -> AsyncIterator[httpx2.Response]:
        """The reply, with its body unread. Leaving early drops the connection, which is what cancels a call."""
        headers = end_to_end(request.headers.raw, *_NOT_FORWARDED)
        if readable:
            headers = [*end_to_end(headers, "accept-encoding"), (b"accept-encoding", b"identity")]
        if beta:
            betas = [value for name, value in headers if name == b"anthropic-beta"]
            headers = [*end_to_end(headers, "anthropic-beta"), (b"anthropic-beta", b",".join([*betas, beta.encode()]))]
        # Not built by the client, which would add headers of its own, and cookies that other callers were given.
        outgoing = httpx2.Request(
            request.method,
            self._target(request),
            headers=headers,
            content=body,
            extensions={"timeout": _TIMEOUT.as_dict()},
        )
        with _as_bad_gateway():
            async with aclosing(await self._client.send(outgoing, stream=True)) as reply:
                yield reply

    async def aclose(self) -> None:
        await self._client.aclose()

    def _target(self, request: Request) -> httpx2.URL:
        """What ends the upstream's path and begins the request's, such as /v1, is not repeated."""
        path, query = request.scope["raw_path"].split(b"/")[1:], request.scope["query_string"]
        base = self._base
        shared = max(n for n in range(len(base) + 1) if base[len(base) - n :] == path[:n])
        try:
            if ".." not in request.scope["path"].replace("\\", "/").split("/"):
                return self.url.copy_with(raw_path=b"/" + b"/".join(base + path[shared:]) + (query and b"?" + query))
        except httpx2.InvalidURL:
            pass
        raise RefusalError(400, "invalid_path", "The path is malformed, or leads out of the upstream's.")


def end_to_end(headers: Iterable[tuple[bytes, bytes]], *without: str) -> Headers:
    """The headers that do not belong to one connection alone."""
    found = [(name.lower(), value) for name, value in headers]
    dropped = {name.encode() for name in (*_HOP_BY_HOP.split(), *without)}
    dropped |= {part.strip().lower() for name, value in found if name == b"connection" for part in value.split(b",")}
    return [(name, value) for name, value in found if name not in dropped]


@contextmanager
def _as_bad_gateway() -> Iterator[None]:
    try:
        yield
    except httpx2.TransportError as error:
        problem = f"The upstream failed ({type(error).__name__})."  # the error's own words can quote a header
        logger.warning(problem)
        raise RefusalError(502, "upstream_failed", problem) from None


def _checked(given: str) -> httpx2.URL:
    try:
        url = httpx2.URL(given)
        if url.scheme in ("http", "https") and url.host and not (url.userinfo or url.query or url.fragment):
            return url
    except httpx2.InvalidURL:
        pass
    raise SettingsError("The upstream must be a base URL such as https://api.openai.com/v1, with no password or query.")
