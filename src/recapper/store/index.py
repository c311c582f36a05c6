"""Writing records together with their search terms, and finding them by term or by vector."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, func, select

from recapper.store.backend import Backend
from recapper.store.schema import LOG, conversations, records
from recapper.store.scope import NAMED, OWN, SHARED, Scope
from recapper.store.shelves import SEARCHED, Shelf
from recapper.text.terms import terms

_r = records.c
_INSERT = records.insert().returning(_r.id, sort_by_parameter_order=True)
_BATCH = 5000  # ids in one statement


@dataclass(frozen=True)
class Filter:
    shelves: Sequence[Shelf] = SEARCHED
    since: datetime | None = None
    until: datetime | None = None
    through: int | None = None  # the last position of this conversation to look at

    def admits(self, time: datetime | None) -> bool:
        if time is None:
            return self.since is None and self.until is None
        return (self.since or time).timestamp() <= time.timestamp() <= (self.until or time).timestamp()


class Index:
    def __init__(self, connection: Connection, backend: Backend, scope: Scope) -> None:
        self._connection, self._backend, self._scope = connection, backend, scope

    def insert(self, rows: list[dict[str, Any]], texts: Sequence[str]) -> None:
        if not rows:
            return
        ids = self._connection.scalars(_INSERT, [{"conversation": self._scope.header.id, **row} for row in rows])
        found = {id: [self._owner, *set(terms(text))] for id, text in zip(ids.all(), texts, strict=True) if text}
        if found:
            self._backend.add_terms(self._connection, found)

    def size(self) -> int:
        """The number of entries within reach."""
        if self._scope.user is None:
            return self._scope.header.length
        total = select(func.sum(conversations.c.length)).where(conversations.c.owner == self._scope.user)
        return int(self._connection.scalar(total) or 0)

    def postings(self, words: Sequence[str], among: Filter, limit: int | None) -> list[list[int]]:
        return self._backend.postings(self._connection, self._owner, words, self._among(among), limit) if words else []

    def nearest(self, model: str, vector: Sequence[float], among: Filter, limit: int) -> dict[int, float]:
        return self._backend.nearest(self._connection, model, vector, self._among(among), limit)

    def unembedded(self, model: str, limit: int) -> list[Row[Any]]:
        missing = NAMED.where(self._among(Filter()), self._backend.unembedded(model))
        return list(self._connection.execute(missing.order_by(_r.id).limit(limit)))

    def add_vectors(self, model: str, vectors: Mapping[int, Sequence[float]]) -> None:
        self._backend.add_vectors(self._connection, model, vectors)

    def rows(self, ids: Sequence[int]) -> list[Row[Any]]:
        """For ids that a search of this index returned."""
        batches = (NAMED.where(_r.id.in_(ids[i : i + _BATCH])) for i in range(0, len(ids), _BATCH))
        return [row for batch in batches for row in self._connection.execute(batch)]

    def entries(self, conversation: str, positions: Sequence[int], through: int | None = None) -> list[Row[Any]]:
        """Nothing, for a conversation that is out of reach."""
        named = select(conversations.c.id).where(conversations.c.name == conversation).correlate(None)
        place = (_r.conversation == named.scalar_subquery()) & _r.position.in_(positions)
        return list(self._connection.execute(NAMED.where(self._among(Filter([LOG], through=through)), place)))

    @property
    def _owner(self) -> str:
        """A term that the analyser never yields, which lets a search skip other people's postings."""
        header = self._scope.header
        if header.owner is None:
            return f"§{header.id}"
        return "§u" + hashlib.blake2b(header.owner.encode(), digest_size=6).hexdigest()

    def _among(self, among: Filter) -> ColumnElement[bool]:
        values = self._scope.values
        if among.through is not None:
            values["horizon"] = min(values["horizon"], among.through)
        condition = (OWN if self._scope.user is None else SHARED).params(values)
        condition &= _r.shelf.in_(among.shelves)
        if among.since:
            condition &= _r.time >= among.since.timestamp()
        if among.until:
            condition &= _r.time <= among.until.timestamp()
        return condition
