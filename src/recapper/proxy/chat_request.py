"""A chat request, as the client sent it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from starlette.requests import Request

from recapper.formats.intake import dumps
from recapper.messages import Message
from recapper.proxy.apis import Api, Body
from recapper.proxy.names import Caller, Naming
from recapper.proxy.replies import object_in
from recapper.proxy.tenants import Credentials, credentials_of


@dataclass(frozen=True)
class ChatRequest:
    api: Api
    raw: bytes
    body: Body
    messages: list[Any]
    credentials: Credentials
    caller: Caller
    only_counts: bool  # it asks how many tokens it has, and not for a reply
    hidden: Sequence[Message] = ()  # the proxy's own lookups, which follow the messages and are not kept

    @classmethod
    def of(cls, request: Request, api: Api, raw: bytes, naming: Naming) -> Self:
        body = object_in(raw)
        credentials = credentials_of(request, body)
        caller = naming.caller(request, credentials, api.user(body))
        return cls(api, raw, body, api.messages(body), credentials, caller, api.only_counts(request.scope["path"]))

    @property
    def tool_names(self) -> set[str]:
        tools = (schema.get("function", schema) for schema in self.api.schemas(self.body) if isinstance(schema, dict))
        return {str(tool.get("name")) for tool in tools if isinstance(tool, dict)}

    @property
    def streams(self) -> bool:
        return bool(self.body.get("stream"))

    @property
    def without_prompt(self) -> bytes:
        """A body that no provider answers or charges for. Its refusal shows whether the key is the reason."""
        prompt = (self.api.messages_field, self.api.system_field)
        return encoded({name: value for name, value in self.body.items() if type(value) is str and name not in prompt})


def encoded(body: Body) -> bytes:
    """Half an emoji goes on as the escape that it came in."""
    return dumps(body).encode(errors="backslashreplace")
