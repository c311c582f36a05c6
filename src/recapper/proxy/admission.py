"""What is refused at the door."""

import re
from contextlib import aclosing
from ipaddress import ip_address

from starlette.requests import Request

from recapper.proxy.refusal import RefusalError


def check_host(request: Request) -> None:
    """A web page can point its own domain at loopback. The upstream cannot tell, since it is sent another `Host`."""
    from_browser = "origin" in request.headers or "sec-fetch-site" in request.headers
    host = re.sub(r":\d+$", "", request.headers.get("host", "")).strip("[]")
    if from_browser and is_loopback(request.scope["server"][0]) and not is_loopback(host):
        raise RefusalError(403, "invalid_host", "On loopback, a browser must call the proxy localhost or 127.0.0.1.")


async def read_body(request: Request, limit: int) -> bytes:
    """A declared length is refused before any of the body is read."""
    too_large = RefusalError(413, "body_too_large", f"The body is larger than the limit of {limit:,} bytes.")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    body = bytearray()
    async with aclosing(request.stream()) as chunks:
        async for chunk in chunks:
            body += chunk
            if len(body) > limit:
                raise too_large
    return bytes(body)


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
