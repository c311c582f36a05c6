"""Reading and writing the notes of one conversation, or of all its user's."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from datetime import datetime
from functools import cache
from typing import Any, ClassVar, TypeVar, cast

from sqlalchemy import ColumnElement, Connection, Integer, Row, Select, bindparam, select

from recapper.memo import memoized
from recapper.store.entries import Found
from recapper.store.header import ABSENT
from recapper.store.index import Index
from recapper.store.log import Log
from recapper.store.schema import conversations, pack, records, unpack
from recapper.store.scope import OF_THE_USER, OWN, SHARED, Scope
from recapper.store.statements import execute, tuples

_r = records.c
_IN_COLUMNS = ("position", "conversation", "id")
ALL = 2**31 - 1


@dataclass(frozen=True, kw_only=True)
class Note:
    """Something derived from the entries from `start` to `position`. It holds on the branches that contain them.

    A subclass is a frozen dataclass whose fields are JSON values, tuples of them, or datetimes named `*time`.
    """

    RECORD_TYPE: ClassVar[str]  # the name that it is stored under
    SEARCH_KIND: ClassVar[str] = ""  # the `kind` of a hit on its `searchable` text. Empty if it is not searched

    position: int
    start: int = 0  # the same as `position`, unless given
    time: datetime | None = None
    conversation: str = field(default="", compare=False)
    id: int = field(default=0, compare=False, repr=False)  # rises in the order of writing

    def __post_init__(self) -> None:
        for name, value in self.implied.items():
            object.__setattr__(self, name, getattr(self, name) or value)

    @property
    def implied(self) -> dict[str, Any]:
        """The values of fields that are left empty. They are not stored."""
        return {"start": self.position}

    @property
    def source(self) -> str:
        """The handle of the first original that it came from."""
        return f"{self.conversation}#{self.start}"

    @property
    def lookup(self) -> str | None:
        """What `Notes.find` knows it by."""
        return None

    @property
    def rank(self) -> int | None:
        """What `Notes.sample` sorts it by, and `Notes.ranked` selects it by."""
        return None

    @property
    def searchable(self) -> str:
        return ""


N = TypeVar("N", bound=Note)


class Notes:
    """The notes that one transaction may read and write."""

    def __init__(self, connection: Connection, scope: Scope, index: Index, log: Log) -> None:
        self._connection, self._scope, self._index, self._log = connection, scope, index, log

    @property
    def conversation(self) -> str:
        return self._scope.header.name

    def sees(self, position: int) -> bool:
        """Whether what was computed from the log up to here may still be stored."""
        return position <= self._scope.horizon and not self._scope.outdated

    def write(self, notes: Iterable[Note]) -> None:
        """Notes on entries that have since been abandoned or erased are dropped."""
        valid = [note for note in notes if self.sees(note.position)]
        if valid and self._scope.header.id != ABSENT:
            entries = self._log.at(sorted({note.position for note in valid} - {0}))
            anchors = {0: b""} | {entry.position: entry.hash for entry in entries}
            texts = [note.searchable for note in valid]
            self._index.insert([row_of_note(note, anchors[note.position]) for note in valid], texts)

    def read(self, kind: type[N], *, after: int = -1, through: int = ALL, newest: int | None = None) -> list[N]:
        """This conversation's, in the order of the log."""
        return self._select(kind, _NEWEST, after=after, through=through, limit=newest or ALL)[::-1]

    def sample(self, kind: type[N], through: int, newest: int, best: int) -> list[N]:
        """This conversation's newest up to a position, and the highest ranked of those before them."""
        found = self.read(kind, through=through, newest=newest)
        if not best or len(found) < newest:
            return found
        earlier = self._select(kind, _BEST, through=found[0].position - 1, limit=best)
        return [*sorted(earlier, key=lambda note: note.position), *found]

    def elsewhere(self, kind: type[N], *, newest: int | None = None) -> list[N]:
        """Those of the user's other conversations, in the order of writing."""
        return [] if self._scope.user is None else self._select(kind, _ELSEWHERE, limit=newest or ALL)[::-1]

    def ranked(self, kind: type[N], rank: int, *, newest: int | None = None) -> list[N]:
        """Those of one rank, here and in the user's other conversations, in the order of writing."""
        statement = _RANKED_OWN if self._scope.user is None else _RANKED_SHARED
        return self._select(kind, statement, rank=-rank, limit=newest or ALL)[::-1]

    def last(self, kind: type[N]) -> N | None:
        return next(iter(self.read(kind, newest=1)), None)

    def find(self, kind: type[N], lookup: str) -> N | None:
        return next(iter(self._select(kind, _FIND, key=hash_text(lookup))), None)

    def find_all(self, kind: type[N], lookup: str) -> list[N]:
        """Every one that is known by this, here and in the user's other conversations."""
        return self._select(kind, _FIND_OWN if self._scope.user is None else _FIND_SHARED, key=hash_text(lookup))

    def furthest(self, kind: type[N], lookup: str) -> N | None:
        """As `find`, but on to the head of the branch, however early the work in hand is anchored."""
        return next(iter(self._select(kind, _FIND, key=hash_text(lookup), horizon=ALL)), None)

    def find_on_any_branch(self, kind: type[N], lookup: str, newest: int) -> list[tuple[N, bytes]]:
        """Newest first, each with the hash of the entry that it is anchored to."""
        values = {"record_type": kind.RECORD_TYPE, "key": hash_text(lookup), "limit": newest}
        rows = execute(self._connection, _ANY_BRANCH, self._scope.values | values)
        return [(note_of(kind, row), row.hash) for row in rows]

    def discard(self, notes: Sequence[Note]) -> None:
        if notes:
            self._connection.execute(_DISCARD, [{"record": note.id} for note in notes])

    def clear(self, record_types: Sequence[str]) -> None:
        self._connection.execute(records.delete().where(OWN, _r.record_type.in_(record_types)), self._scope.values)

    def _select(self, kind: type[N], statement: Select[Any], **values: object) -> list[N]:
        rows = tuples(self._connection, statement, self._scope.values | values | {"record_type": kind.RECORD_TYPE})
        return cast("list[N]", [_unpacked((body, position, name, id, kind)) for body, position, name, id in rows])


def _of_type(*conditions: ColumnElement[bool]) -> Select[Any]:
    columns = select(_r.body, _r.position, conversations.c.name, _r.id).join_from(records, conversations)
    return columns.where(_r.record_type == bindparam("record_type"), *conditions)


_THROUGH, _LIMIT = _r.position <= bindparam("through"), bindparam("limit", type_=Integer)
_NEWEST = _of_type(OWN, _THROUGH, _r.position > bindparam("after"))
_NEWEST = _NEWEST.order_by(_r.position.desc(), _r.id.desc()).limit(_LIMIT)
# Adding zero keeps the planner on the index by weight, which it can stop reading at the limit.
_ON_BRANCH = (_r.conversation == bindparam("ours"), _r.live, _r.position + 0 <= bindparam("horizon"))
_BEST = _of_type(*_ON_BRANCH, _r.position + 0 <= bindparam("through"), _r.weight.is_not(None))
_BEST = _BEST.order_by(_r.weight, _r.id).limit(_LIMIT)
_FIND = _of_type(*_ON_BRANCH, _r.key == bindparam("key")).order_by(_r.id.desc()).limit(1)
_ELSEWHERE = _of_type(SHARED, _r.conversation != bindparam("ours")).order_by((_r.id + 0).desc()).limit(_LIMIT)
_FIND_OWN = _of_type(*_ON_BRANCH, _r.key == bindparam("key"))
_FIND_SHARED = _of_type(OF_THE_USER, _r.live, _r.key == bindparam("key"))
_RANK = _r.weight == bindparam("rank")
_RANKED_OWN = _of_type(*_ON_BRANCH, _RANK).order_by(_r.id.desc()).limit(_LIMIT)
_RANKED_SHARED = _of_type(OF_THE_USER, _r.live, _RANK).order_by((_r.id + 0).desc()).limit(_LIMIT)
_ANY_BRANCH = _of_type(_r.conversation == bindparam("ours"), _r.key == bindparam("key"))
_ANY_BRANCH = _ANY_BRANCH.add_columns(_r.hash).order_by(_r.id.desc()).limit(_LIMIT)
_DISCARD = records.delete().where(_r.id == bindparam("record"))


def is_after(note: Note, other: Note) -> bool:
    """Whether it was said later. Between undated conversations, the order of writing stands in."""
    if note.conversation == other.conversation:
        return note.position > other.position
    return note.time.timestamp() > other.time.timestamp() if note.time and other.time else note.id > other.id


def hash_text(text: str, size: int = 12) -> str:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=size).hexdigest()


def note_of(kind: type[N], row: Row[Any] | Found) -> N:
    return cast("N", _unpacked((row.body, row.position, row.name, row.id, kind)))


@memoized
def _unpacked(columns: tuple[bytes, int, str, int, type[Note]]) -> Note:
    body, position, conversation, id, kind = columns
    return note_from(kind, unpack(body), position=position, conversation=conversation, id=id)


def note_from(kind: type[N], body: dict[str, Any], **columns: Any) -> N:
    times = {name: datetime.fromisoformat(body[name]) for name in body if name.endswith("time")}
    lists = {name: tuple(value) for name, value in body.items() if isinstance(value, list)}
    values: dict[str, Any] = body | times | lists
    return kind(**values, **columns)


@cache
def _defaults(kind: type) -> dict[str, Any]:
    return {each.name: each.default for each in fields(kind) if each.name not in _IN_COLUMNS}


def row_of_note(note: Note, anchor: bytes) -> dict[str, Any]:
    kind: type = type(note)
    unsaid = _defaults(kind) | note.implied
    body = {name: value for name, default in unsaid.items() if (value := getattr(note, name)) != default}
    return {
        "live": True,
        "record_type": note.RECORD_TYPE,
        "position": note.position,
        "hash": anchor,
        "time": note.time and note.time.timestamp(),
        "key": None if note.lookup is None else hash_text(note.lookup),
        "weight": None if note.rank is None else -note.rank,  # so that the index has the best, then the oldest, first
        "body": pack(
            {name: value.isoformat() if isinstance(value, datetime) else value for name, value in body.items()}
        ),
    }
