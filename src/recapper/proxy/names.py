"""Where in the store a request belongs.

A user is stored as `tenant/user`, and a conversation as `tenant/user/conversation`. The parts are escaped, so no
choice of ids spells a name of another tenant, of another user, or of a request that gave no id.
"""

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import dropwhile, islice
from typing import Any, Self
from urllib.parse import parse_qsl

from recapper.formats.identity import fingerprint
from recapper.formats.intake import admit
from recapper.proxy.refusal import RefusalError

CONVERSATION, USER = "x-conversation-id", "x-user-id"
LONGEST_ID = 200
_CARRIES_KEY = re.compile(
    r"(.*-)?authorization|(.*[-_])?(api|subscription|virtual)[-_]?key|key|(.*[-_])?(access|auth)[-_]token"
)
_OPENINGS = (1, 3, 9, 27)  # messages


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

    def conversation(self, messages: Sequence[Any], budget: int) -> str:
        # Recall would find a user's shorter openings beside the longer, so theirs stops growing early.
        lengths = _OPENINGS[:2] if self.user_id else _OPENINGS
        name = _escaped(self.conversation_id) or f"~{_opening(messages, lengths, budget)}"
        return f"{stored_user(self.tenant, self.user_id)}/{name}"


def tenant_of(*keys: str) -> str:
    """What the store knows a caller by, in place of its API key."""
    return _digest(sorted(set(keys)))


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


def _opening(messages: Sequence[Any], lengths: Sequence[int], budget: int) -> str:
    """A digest of the first messages, without the system prompt, which programs change on every call.

    It takes in more as the history grows, so that customers who share a greeting, a menu or a few examples come to
    have a log each. A new name starts with no notes, so past three messages it grows only while they are too
    short to need any: no more characters of JSON than the budget has tokens.
    """
    said = dropwhile(lambda m: isinstance(m, dict) and m.get("role") in ("system", "developer"), messages)
    prints = [fingerprint(item.body) for item in admit(islice(said, lengths[-1]))]
    reached = [n for n in lengths if n <= len(prints) and (n <= 3 or sum(map(len, prints[:n])) <= budget)]
    return _digest(prints[: max(reached, default=0)])


def _digest(lines: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()[:24]


def _escaped(part: str) -> str:
    return re.sub("[%/~]", lambda match: f"%{ord(match[0]):02X}", part)
