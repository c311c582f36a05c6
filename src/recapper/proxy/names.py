"""Where in the store a request belongs.

A user is stored as `tenant/user`, and a conversation as `tenant/user/conversation`. The parts are escaped, so no
choice of ids spells a name of another tenant, of another user, or of a request that gave no id.
"""

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, dropwhile
from typing import Any, Self
from urllib.parse import parse_qsl

from recapper.formats.identity import prefix_hashes
from recapper.formats.intake import admit
from recapper.proxy.refusal import RefusalError

CONVERSATION, USER = "x-conversation-id", "x-user-id"
LONGEST_ID = 200
_CARRIES_KEY = re.compile(
    r"(.*-)?authorization|(.*[-_])?(api|subscription|virtual)[-_]?key|key|(.*[-_])?(access|auth)[-_]token"
)
_SHORTEST_OPENING, _LONGEST_OPENING = 3, 15  # messages


@dataclass(frozen=True)
class Caller:
    tenant: str
    user_id: str
    conversation_id: str

    @classmethod
    def of(cls, headers: Iterable[tuple[bytes, bytes]], query: bytes) -> Self:
        fields = [(name.decode("latin-1").lower(), value) for name, value in headers]
        return cls(tenant_of(*_keys(fields, query)), _id(fields, USER), _id(fields, CONVERSATION))

    @property
    def user(self) -> str | None:
        return stored_user(self.tenant, self.user_id) if self.user_id else None

    def conversation(self, messages: Sequence[Any], budget: int) -> tuple[str, str]:
        """Its name, and the one that it had at the request before."""
        given = _escaped(self.conversation_id)
        now, before = (given, given) if given else (f"~{prefix_hash}" for prefix_hash in _openings(messages, budget))
        owner = stored_user(self.tenant, self.user_id)
        return f"{owner}/{now}", f"{owner}/{before}"


def tenant_of(*keys: str) -> str:
    """What the store knows a caller by, in place of its API key."""
    return hashlib.sha256("\n".join(sorted(set(keys))).encode()).hexdigest()[:24]


def stored_user(tenant: str, user_id: str) -> str:
    """The name in the store of the user that a tenant sends as `X-User-Id`."""
    return f"{tenant}/{_escaped(user_id)}"


def _keys(headers: list[tuple[str, bytes]], query: bytes) -> Iterator[str]:
    """All of them, since a gateway may check one and ignore another."""
    fields = [*((name, value.decode("latin-1")) for name, value in headers), *parse_qsl(query.decode("latin-1"))]
    for name, value in fields:
        if _CARRIES_KEY.fullmatch(name.lower()) and (key := re.sub(r"(?i)^bearer( +|$)", "", value)):
            yield key


def _id(headers: list[tuple[str, bytes]], header: str) -> str:
    try:
        (given,) = {value.decode().strip() for name, value in headers if name == header} or {""}
        if given.isprintable() and len(_escaped(given)) <= LONGEST_ID:
            return given
    except ValueError:  # not UTF-8, or two that differ
        pass
    raise RefusalError(400, "invalid_id", f"{header.title()} takes one value, of up to {LONGEST_ID} UTF-8 characters.")


def _openings(messages: Sequence[Any], budget: int) -> tuple[str, str]:
    """Digests of the first messages, and of those before the last reply. The system prompt may change, so is left out.

    An opening grows with the history, so that customers who share a greeting or a menu have a log each. It stops
    before there is anything to summarise, since a background job knows a conversation by its name.
    """
    said = list(dropwhile(lambda m: _role(m) in ("system", "developer"), messages))
    opening = admit(said[:_LONGEST_OPENING])
    sizes = accumulate(len(item.parsed.full_text) for item in opening)
    end = next((n for n, size in enumerate(sizes, 1) if n >= _SHORTEST_OPENING and 2 * size > budget), len(opening))
    hashes = ["", *prefix_hashes(item.body for item in opening[:end])]
    replies = (n for n in reversed(range(len(said))) if _role(said[n]) == "assistant")
    return hashes[-1], hashes[min(next(replies, end), end)]


def _role(message: object) -> object:
    return message.get("role") if isinstance(message, dict) else None


def _escaped(part: str) -> str:
    return re.sub("[%/~]", lambda match: f"%{ord(match[0]):02X}", part)
