"""Whose memory a request may use. A tenant is a digest of the caller's keys, unless the operator names it."""

import hashlib
import logging
import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

from starlette.requests import HTTPConnection

logger = logging.getLogger("recapper")
SHORTEST_KEY = 20  # characters; a shorter one may be a placeholder that many callers send

_KEY_NAME = re.compile(
    r".*(key|token|secret|auth|authorization|password|credentials?|jwt) | cookie:.*(sess|sid).*", re.VERBOSE
)
# Fields that are known to say nothing about who the caller is. Many of them change with every request.
_NOT_A_KEY = re.compile(
    r"""accept(-.*)? | content-.* | host | connection | keep-alive | te | transfer-encoding | expect | user-agent
    | cache-control | pragma | priority | origin | (http-)?referer | sec-.* | via | forwarded | x-real-ip
    | x-forwarded-(for|host|port|proto|scheme) | x-stainless-.* | anthropic-(version|beta) | openai-beta | api-version
    | beta | traceparent | tracestate | baggage | x-b3-.* | sentry-trace | .*(request|correlation|trace)-id
    | .*idempotency-key | prompt_cache_key | x-(user|conversation)-id""",
    re.VERBOSE,
)
_ROUTE = re.compile(r"(/v1)?/(chat/completions|messages(/count_tokens)?|responses(/input_tokens)?)/?$")


class Credentials(NamedTuple):
    keys: frozenset[str]  # the values of the fields that are named like keys
    unknown: frozenset[str]  # every other field that could hold one, as name=value

    @property
    def tenant(self) -> str:
        """The tenant of a request that draws only on the messages which it carries itself."""
        return tenant_of(*self.keys)

    @property
    def strict_tenant(self) -> str:
        """The tenant of a request that draws on what is stored. With no real key in sight, any field may be the key."""
        if not self.unknown or any(len(key) >= SHORTEST_KEY for key in self.keys):
            return self.tenant
        _warn_once()
        return tenant_of(*self.keys, *self.unknown)


def tenant_of(*keys: str) -> str:
    """What the store knows a caller by, in place of its API key."""
    return hashlib.sha256("\n".join(sorted(set(keys))).encode(errors="surrogatepass")).hexdigest()[:24]


def credentials_of(request: HTTPConnection, body: Mapping[str, Any]) -> Credentials:
    """Every key counts, since a gateway may check one and ignore another."""
    keys, unknown = set(), set()
    for name, value in _fields(request, body):
        if _NOT_A_KEY.fullmatch(name):
            continue
        if _KEY_NAME.fullmatch(name):
            keys.add(re.sub(r"(?i)^bearer( +|$)", "", value))
        else:
            unknown.add(f"{name}={value}")
    return Credentials(frozenset(keys - {""}), frozenset(unknown))


@cache
def _warn_once() -> None:
    logger.warning(
        "A request has an id but no real key, so its unknown headers, cookies and parameters count as its key. "
        "If they change, it gets an empty memory. To prevent that, use --tenant or --tenant-header."
    )


def _fields(request: HTTPConnection, body: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Every place where a key can travel, as a name in lower case and a value."""
    for name, value in request.headers.items():
        if name == "cookie":
            cookies = (cookie.strip().partition("=") for cookie in value.split(";"))
            yield from ((f"cookie:{name.lower()}", value) for name, _, value in cookies)
        else:
            yield name, value
    yield from ((name.lower(), value) for name, value in request.query_params.multi_items())
    if prefix := _ROUTE.sub("", request.scope["path"]):
        yield "path", prefix
    for name, value in body.items():
        if isinstance(value, str) and _KEY_NAME.fullmatch(name.lower()):
            yield name.lower(), value
