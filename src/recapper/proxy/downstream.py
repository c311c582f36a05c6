"""The reply that the client gets."""

from collections.abc import Mapping

import httpx2
from starlette.types import Send

from recapper.proxy.apis import Body
from recapper.proxy.chat_request import encoded
from recapper.proxy.refusal import RefusalError
from recapper.proxy.replies import object_in
from recapper.proxy.upstream import end_to_end


class Downstream:
    def __init__(self, send: Send) -> None:
        self._send = send
        self.status: int | None = None  # once the client has been told it
        self.copy: list[bytes] | None = None  # given a list, it gets every chunk that has been sent

    async def begin(self, reply: httpx2.Response, added: Mapping[str, str], *, rewritten: bool = False) -> None:
        """Send the status and headers of the upstream's reply, unless those of an earlier round have gone."""
        if self.status is None:
            outdated = ("content-length", "content-encoding") if rewritten else ()
            headers = end_to_end(reply.headers.raw, *added, *outdated)
            headers += [(name.encode(), value.encode()) for name, value in added.items()]
            self.status = reply.status_code
            await self._send({"type": "http.response.start", "status": reply.status_code, "headers": headers})

    async def write(self, chunk: bytes) -> None:
        await self._send({"type": "http.response.body", "body": chunk, "more_body": True})
        if self.copy is not None:
            self.copy.append(chunk)

    async def write_event(self, name: str, data: Body | str) -> None:
        """Send one server-sent event."""
        heading = b"" if name == "message" else f"event: {name}\n".encode()
        lines = data.encode().split(b"\n") if isinstance(data, str) else [encoded(data)]
        await self.write(heading + b"".join(b"data: " + line + b"\n" for line in lines) + b"\n")

    async def end(self) -> None:
        await self._send({"type": "http.response.body"})

    async def answer(
        self, reply: httpx2.Response, content: bytes, added: Mapping[str, str], *, rewritten: bool = False
    ) -> None:
        """Send a whole reply. If a stream has begun, it is a later round's failure, and goes as the last event."""
        if self.status is None:
            await self.begin(reply, added, rewritten=rewritten)
            await self.write(content)
        else:
            unexplained = RefusalError(502, "upstream_failed", f"The upstream answered {reply.status_code}.").body
            error = object_in(content).get("error") or unexplained["error"]
            await self.write_event("error", {"type": "error", "error": error})
        await self.end()
