"""Writing records together with their search terms, and finding them by term or by vector."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache, cached_property
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, bindparam, func, literal, select

from recapper.store.backend import Backend
from recapper.store.cache import Cache
from recapper.store.entries import Found, entry_of
from recapper.store.known_postings import KnownPostings
from recapper.store.schema import LOG, conversations, records
from recapper.store.scope import OWN, SHARED, Among, Scope
from recapper.store.statements import execute, insert_each, tuples
from recapper.text.escapes import decoded
from recapper.text.terms import terms

_r = records.c
_INSERT = records.insert().returning(_r.id, sort_by_parameter_order=True)
_FOUND = select(_r.position, _r.hash, _r.id, _r.record_type, _r.turn, _r.time, _r.key, _r.body, conversations.c.name)
_FOUND = _FOUND.join_from(records, conversations)
_ELSEWHERE = select(func.sum(conversations.c.length)).where(
    conversations.c.owner == bindparam("user"), conversations.c.id != bindparam("ours")
)
_BY_ID = _FOUND.where(_r.id.in_(bindparam("ids"))).order_by(_r.id)
_LOG_BETWEEN = _FOUND.where(OWN, _r.record_type == LOG, _r.position.between(bindparam("first"), bindparam("last")))
_LOG_BETWEEN = _LOG_BETWEEN.order_by(_r.position)
_MOST_CAUGHT_UP = 300  # entries. To read more would take longer than to look the words up again
_BATCH = 5000  # ids in one statement
_LONG = 2000  # characters


@dataclass(frozen=True)
class Filter:
    record_types: Sequence[str]
    since: datetime | None = None
    until: datetime | None = None
    through: int | None = None  # the last position of this conversation to look at
    elsewhere: bool = True  # whether to look in the user's other conversations too

    def admits(self, time: datetime | None) -> bool:
        if time is None:
            return self.since is None and self.until is None
        return (self.since or time).timestamp() <= time.timestamp() <= (self.until or time).timestamp()


class Index:
    def __init__(self, connection: Connection, backend: Backend, scope: Scope, cache: Cache) -> None:
        self._connection, self._backend, self._scope, self._cache = connection, backend, scope, cache

    def insert(self, rows: list[dict[str, Any]], texts: Sequence[str]) -> None:
        if not rows:
            return
        stored = insert_each(
            self._connection, _INSERT, [{"conversation": self._scope.header.id, **row} for row in rows]
        )
        found = {row.id: _terms_of(text) for row, text in zip(stored, texts, strict=True) if text}
        if found:
            self._backend.add_terms(self._connection, self._owner, self.size() + len(rows), found)

    def size(self) -> int:
        """The number of entries within reach."""
        return self._scope.header.length + self._size_elsewhere

    def postings(self, words: Sequence[str], among: Filter, limit: int | None) -> list[list[int]]:
        """For each word, the newest records that have it."""
        through = min(among.through or 0, self._scope.horizon)
        is_own_log = list(among.record_types) == [LOG] and not (self._is_shared(among) or among.since or among.until)
        if not (words and limit and is_own_log and through > 0):
            return self._looked_up(words, among, limit)

        known = self._known_postings(through)
        missing = known.missing(words, limit)
        for word, found in zip(missing, self._looked_up(missing, among, limit), strict=True):
            known.put(word, found, limit)
        lists = [known.get(word, limit) for word in words]
        self._cache.postings.put(self._scope.header.id, known)
        return lists

    def nearest(self, model: str, vector: Sequence[float], among: Filter, limit: int) -> dict[int, float]:
        return self._backend.nearest(self._connection, model, vector, self._among(among), limit)

    def unembedded(self, model: str, among: Filter, limit: int) -> list[Found]:
        condition, values = self._among(among)
        missing = _FOUND.where(condition, self._backend.unembedded(model)).order_by(_r.id + 0).limit(limit)
        return self._found(missing, values)

    def add_vectors(self, model: str, vectors: Mapping[int, Sequence[float]]) -> None:
        self._backend.add_vectors(self._connection, model, vectors)

    def rows(self, ids: Sequence[int]) -> list[Found]:
        """For ids that a search of this index returned."""
        batches = ({"ids": ids[i : i + _BATCH]} for i in range(0, len(ids), _BATCH))
        return [row for batch in batches for row in self._found(_BY_ID, batch)]

    def entries(self, conversation: str, positions: Sequence[int], through: int | None = None) -> list[Found]:
        """Nothing, for a conversation that is out of reach."""
        condition, values = self._among(Filter([LOG], through=through))
        return self._found(_by_place(condition), values | {"name": conversation, "at": positions})

    def latest(self, among: Filter, limit: int) -> list[Found]:
        condition, values = self._among(among)
        return self._found(_FOUND.where(condition).order_by(_r.time.desc(), _r.id.desc()).limit(limit), values)

    def _looked_up(self, words: Sequence[str], among: Filter, limit: int | None) -> list[list[int]]:
        return self._backend.postings(self._connection, self._owner, words, self._among(among), limit) if words else []

    def _known_postings(self, through: int) -> KnownPostings:
        """Those that are remembered, brought up to this position. None are kept from another branch or far back."""
        known = self._cache.postings.take(self._scope.header.id)
        is_near = known is not None and 0 <= through - known.position <= _MOST_CAUGHT_UP
        values = {"first": known.position if known and is_near else through, "last": through}
        first, *later = rows = self._as_found(tuples(self._connection, _LOG_BETWEEN, self._scope.values | values))
        if not (known and known.hash == first.hash):
            return KnownPostings(through, rows[-1].hash)
        for row in later:
            known.extend(row.id, row.hash, _terms_of(entry_of(row).parsed.full_text))
        return known

    def _found(self, statement: Select[Any], values: Mapping[str, Any]) -> list[Found]:
        return self._as_found(self._connection.execute(statement, values).all())

    def _as_found(self, rows: Sequence[Sequence[Any]]) -> list[Found]:
        run, ours = self._cache.run(self._scope.header.id), self._scope.header.name
        return [Found._make((*row, run.entry(*row[:2]) if row[-1] == ours else None)) for row in rows]

    @cached_property
    def _size_elsewhere(self) -> int:
        return 0 if self._scope.user is None else execute(self._connection, _ELSEWHERE, self._scope.values)[0][0] or 0

    @property
    def _owner(self) -> str:
        """A term that the analyser never yields, which lets a search skip other people's postings."""
        header = self._scope.header
        if header.owner is None:
            return f"§{header.id}"
        return "§u" + hashlib.blake2b(header.owner.encode(), digest_size=6).hexdigest()

    def _among(self, among: Filter) -> Among:
        values = self._scope.values
        if among.through is not None:
            values["horizon"] = min(values["horizon"], among.through)
        if timed := bool(among.since or among.until):
            values["since"] = among.since.timestamp() if among.since else -math.inf
            values["until"] = among.until.timestamp() if among.until else math.inf
        return Among(_condition(self._is_shared(among), tuple(among.record_types), timed), values)

    def _is_shared(self, among: Filter) -> bool:
        """Whether a search reaches the user's other conversations."""
        return among.elsewhere and self._scope.user is not None


@cache
def _condition(shared: bool, record_types: tuple[str, ...], timed: bool) -> ColumnElement[bool]:
    condition = (SHARED if shared else OWN) & _r.record_type.in_([literal(record_type) for record_type in record_types])
    return condition & _r.time.between(bindparam("since"), bindparam("until")) if timed else condition


@cache
def _by_place(condition: ColumnElement[bool]) -> Select[Any]:
    named = select(conversations.c.id).where(conversations.c.name == bindparam("name")).correlate(None)
    place = (_r.conversation == named.scalar_subquery()) & _r.position.in_(bindparam("at"))
    return _FOUND.where(condition, place).order_by(_r.position)


def _terms_of(text: str) -> set[str]:
    """A backslash may begin an escape, as in a JSON result, or stand for itself, as in a path. Both are found."""
    readings = {text, decoded(text)}
    if len(text) > _LONG:  # most words of a long text are repeats
        readings = {" ".join({word for reading in readings for word in reading.split()})}
    return {term for reading in readings for term in terms(reading)}
