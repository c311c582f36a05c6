"""Where in the store a request belongs.

A user is stored as `tenant/user`, and a conversation as `tenant/user/conversation`. The parts are escaped, so no
choice of ids spells a name of another tenant, of another user, or of a request that gave no id.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, dropwhile
from typing import Any

from starlette.requests import HTTPConnection

from recapper.errors import SettingsError
from recapper.formats.identity import prefix_hashes
from recapper.formats.intake import admit, dumps
from recapper.memo import memoized
from recapper.proxy.refusal import RefusalError
from recapper.proxy.tenants import Credentials
from recapper.store.notes import hash_text

CONVERSATION, USER = "x-conversation-id", "x-user-id"
LONGEST_ID, LONGEST_TENANT = 200, 64
DERIVED = "~"  # begins a name that is a digest, which no id can spell
_SHORTEST_OPENING, _LONGEST_OPENING = 3, 15  # messages


@dataclass(frozen=True)
class Caller:
    tenant: str
    user_id: str
    conversation_id: str
    carry_over: bool = False  # whether the request may draw on the user's other conversations
    whole: bool = True  # whether the request carries its whole history

    @property
    def user(self) -> str | None:
        return stored_user(self.tenant, self.user_id) if self.user_id else None

    def conversation(self, messages: Sequence[Any], budget: int) -> tuple[str, str]:
        """Its name, and the one that it had at the request before."""
        given = _escaped(self.conversation_id)
        now, before = (given, given) if given else (DERIVED + digest for digest in _openings(messages, budget))
        owner = stored_user(self.tenant, self.user_id)
        return f"{owner}/{now}", f"{owner}/{before}"


@dataclass(frozen=True)
class Naming:
    """How the operator wants callers to be told apart."""

    tenant: str | None = None  # of every request
    tenant_header: str | None = None  # the header that names each request's tenant
    carry_over: bool = False  # whether a user who is named only in the body has a memory across conversations
    last_messages: bool = False  # whether a request with a conversation id carries only its last messages

    def __post_init__(self) -> None:
        if self.tenant is not None and self.tenant_header is not None:
            raise SettingsError("Give --tenant or --tenant-header, not both.")
        if self.tenant is not None and not (self.tenant and _is_id(self.tenant, LONGEST_TENANT)):
            raise SettingsError(f"--tenant takes a name of 1 to {LONGEST_TENANT} printable characters.")

    @property
    def names_tenants(self) -> bool:
        return bool(self.tenant or self.tenant_header)

    def caller(self, request: HTTPConnection, credentials: Credentials, user_in_body: str) -> Caller:
        """Programs fill in the body's user for other purposes, often with one value for all, so it is trusted less."""
        user_id, conversation_id = _id(request, USER), _id(request, CONVERSATION)
        carry_over = bool(user_id or (user_in_body and self.carry_over))
        whole = not (self.last_messages and conversation_id)
        tenant = self._named_tenant(request) or (
            credentials.strict_tenant if carry_over or conversation_id else credentials.tenant
        )
        return Caller(tenant, user_id or user_in_body, conversation_id, carry_over, whole)

    def _named_tenant(self, request: HTTPConnection) -> str | None:
        if self.tenant_header is None:
            return self.tenant
        if not (name := _id(request, self.tenant_header.lower(), LONGEST_TENANT)):
            raise RefusalError(400, "invalid_id", f"The header {self.tenant_header} must name the tenant.")
        return name


def stored_user(tenant: str, user_id: str) -> str:
    """The name in the store of a tenant's user. An id that is too long or not printable is known by its digest."""
    user = _escaped(user_id) if _is_id(user_id, LONGEST_ID) else DERIVED + hash_text(user_id)
    return f"{_escaped(tenant)}/{user}"


def without_system(messages: Sequence[Any]) -> list[Any]:
    return list(dropwhile(lambda message: _role(message) in ("system", "developer"), messages))


def without_last_reply(messages: list[Any]) -> list[Any]:
    """A stored history as its last request had it."""
    return messages[: _start_of_last_reply(messages)] if messages and is_reply(messages[-1]) else messages


def _id(request: HTTPConnection, header: str, longest: int = LONGEST_ID) -> str:
    try:
        (given,) = {value.encode("latin-1").decode().strip() for value in request.headers.getlist(header)} or {""}
        if _is_id(given, longest):
            return given
    except ValueError:  # not UTF-8, or two that differ
        pass
    raise RefusalError(400, "invalid_id", f"{header.title()} takes one value, of up to {longest} UTF-8 characters.")


def _is_id(text: str, longest: int) -> bool:
    return text.isprintable() and len(_escaped(text)) <= longest


def _openings(messages: Sequence[Any], budget: int) -> tuple[str, str]:
    """Digests of the first messages, and of those before the last reply. The system prompt may change, so is left out.

    An opening grows with the history, so that customers who share a greeting or a menu have a log each. It stops
    before there is anything to summarise, since a background job knows a conversation by its name.
    """
    said = without_system(messages)
    hashes = _opening_hashes((dumps(said[:_LONGEST_OPENING]), budget))
    return hashes[-1], hashes[min(_start_of_last_reply(said), len(hashes) - 1)]


@memoized
def _opening_hashes(key: tuple[str, int]) -> list[str]:
    """Of each prefix of the opening, from the empty one. Every request of a long conversation asks for the same."""
    messages_as_json, budget = key
    opening = admit(json.loads(messages_as_json))
    sizes = accumulate(len(item.parsed.full_text) for item in opening)
    end = next((n for n, size in enumerate(sizes, 1) if n >= _SHORTEST_OPENING and 2 * size > budget), len(opening))
    return ["", *prefix_hashes(item.body for item in opening[:end])]


def _start_of_last_reply(messages: Sequence[Any]) -> int:
    """In the Responses API one reply is several items. With no reply, this is the number of messages."""
    start = next((n for n in reversed(range(len(messages))) if is_reply(messages[n])), None)
    while start and is_reply(messages[start - 1]):
        start -= 1
    return len(messages) if start is None else start


def is_reply(message: Any) -> bool:
    return admit([message])[0].parsed.role == "assistant"


def _role(message: object) -> object:
    return message.get("role") if isinstance(message, dict) else None


def _escaped(part: str) -> str:
    return re.sub("[%/~]", lambda match: f"%{ord(match[0]):02X}", part)
