"""Which records a transaction may see. Every read of notes and every search goes through these conditions."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, bindparam, select

from recapper.store.header import Header
from recapper.store.schema import conversations, records

_r = records.c
_LIVE = _r.live == True  # noqa: E712 - the index needs the comparison
_OURS = _r.conversation == bindparam("ours")
_IN_SIGHT = _r.position + 0 <= bindparam("horizon")  # or a planner may walk this range in place of a list of positions
_theirs = conversations.alias("theirs")

OWN = _OURS & _LIVE & _IN_SIGHT
OF_THE_USER = _r.conversation.in_(select(_theirs.c.id).where(_theirs.c.owner == bindparam("user")))
SHARED = OF_THE_USER & _LIVE & (~_OURS | _IN_SIGHT)


class Among(NamedTuple):
    """A condition on records, apart from its values so that statements are built once."""

    condition: ColumnElement[bool]
    values: dict[str, Any]


@dataclass
class Scope:
    header: Header
    user: str | None  # reaches across this user's conversations
    seen: int | None = None  # the position that the work in hand was computed from; -1 if that has been abandoned
    outdated: bool = False  # the work in hand may have read what has since been erased

    @property
    def horizon(self) -> int:
        return self.header.length if self.seen is None else self.seen

    @property
    def values(self) -> dict[str, Any]:
        return {"ours": self.header.id, "horizon": self.horizon, "user": self.user}
