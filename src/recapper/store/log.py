"""The append-only log of one conversation. Rewinding moves the head, and deletes nothing."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from sqlalchemy import Connection, Select, bindparam, func, select

from recapper.formats.foreign import refuse_only_unknown
from recapper.formats.intake import Admitted
from recapper.messages import Entry, Message, in_context, is_event
from recapper.store.cache import Cache, Run
from recapper.store.entries import chain, entry_of, is_parent, row_of_entry
from recapper.store.header import Header
from recapper.store.index import Index
from recapper.store.schema import LOG, records
from recapper.store.statements import execute

_FURTHEST = 2**31 - 1
_BATCH = 5000  # positions in one statement
_LOOK_BACK = 100  # events between two messages
_r = records.c
_OURS = _r.conversation == bindparam("ours")
_ENTRIES = select(records).where(_OURS, _r.record_type == LOG, _r.live == bindparam("is_live"))
_BETWEEN = _ENTRIES.where(_r.position.between(bindparam("first"), bindparam("last"))).order_by(_r.position)
_AT = _ENTRIES.where(_r.position.in_(bindparam("positions"))).order_by(_r.position)


def _record_types(live: bool) -> Select[Any]:
    """The types of a conversation's records, at one step of the index each. A program may add types of its own."""
    stored = records.alias().c
    first = select(func.min(stored.record_type)).where(stored.conversation == bindparam("ours"), stored.live == live)
    found = select(first.scalar_subquery().label("name")).cte("types", recursive=True, nesting=True)
    following = first.where(stored.record_type > found.c.name).scalar_subquery()
    return select(found.union_all(select(following).where(found.c.name.is_not(None))).c.name)


def _moving(*conditions: Any, live: bool) -> Any:
    """Moves records on or off the current branch. Naming their types lets it use the index."""
    where = _OURS, _r.live == (not live), _r.record_type.in_(_record_types(not live)), *conditions
    return records.update().where(*where).values(live=live)


_ABANDON = _moving(_r.position > bindparam("after"), live=False)
_REVIVE = _moving(_r.position == bindparam("at"), _r.hash == bindparam("entry_hash"), live=True)


class Log:
    """The entries of one conversation, within one transaction."""

    def __init__(self, connection: Connection, header: Header, index: Index, cache: Cache) -> None:
        self._connection, self._header, self._index, self._cache = connection, header, index, cache

    def after(self, position: int) -> list[Entry]:
        """The current branch, from the entry after this position to the head."""
        length = self._header.length
        if max(position, 0) >= length:
            return []
        run = self._cached()
        first, last = (run.entries[0].position, run.entries[-1].position) if run.entries else (length + 1, length)
        older, newer = self._read(position + 1, first - 1), self._read(last + 1, length)
        if older or newer:
            run = run.extended(older, newer)
            self._cache.runs.put(self._header.id, run)
        return run.entries[max(position, 0) - length :]

    def last(self, count: int) -> list[Entry]:
        return self.after(self._header.length - count)

    def head(self) -> Entry | None:
        return next(iter(self.last(1)), None)

    def turns(self) -> int:
        return head.turn if (head := self.head()) else 0

    def between(self, first: int, last: int) -> list[Entry]:
        run, first, last = self._cached(), max(first, 1), min(last, self._header.length)
        return run.between(first, last) if run.has(first) and run.has(last) else self._read(first, last)

    def at(self, positions: Sequence[int]) -> list[Entry]:
        """The entries at these positions, in the order of the log."""
        run, wanted = self._cached(), sorted(set(positions))
        found = [run.at(position) for position in wanted if run.has(position)]
        missing = [position for position in wanted if not run.has(position)]
        for start in range(0, len(missing), _BATCH):
            values = {"ours": self._header.id, "is_live": True, "positions": missing[start : start + _BATCH]}
            found += map(entry_of, self._connection.execute(_AT, values))
        return sorted(found, key=lambda entry: entry.position)

    def abandoned(self, first: int = 1, last: int = _FURTHEST) -> list[Entry]:
        """The entries of every other branch, by position."""
        return self._read(first, last, live=False)

    def spellings(self) -> dict[bytes, Message]:
        """How a program last spelled each message that it spells otherwise than the log, by the entry's hash.

        The caller adds to it. It is remembered for as long as the parsed entries are.
        """
        return self._cached().spellings

    def has(self, position: int, entry_hash: bytes) -> bool:
        if position >= self._header.length or not position:
            return not position or (position, entry_hash) == (self._header.length, self._header.head)
        return [entry.hash for entry in self._read(position, position)] == [entry_hash]

    def append(self, items: Sequence[Admitted]) -> list[Entry]:
        """Returns those that are new. The rest were on an abandoned branch, and come back with their notes."""
        if not items:
            return []
        if not self._header.length:
            refuse_only_unknown(item.body for item in items)
        turn = self.turns()
        before = next((entry for entry in reversed(self.last(_LOOK_BACK)) if entry.is_message), None)
        cached = self._cached()
        entries, entry_hash = [], self._header.head
        for position, (body, parsed, time) in enumerate(items, self._header.length + 1):
            turn += parsed.opens_turn and not is_event(body)
            entry_hash = chain(entry_hash, body)
            entries.append(entry := in_context(Entry(position, turn, entry_hash, time, body, parsed), before))
            before = entry if entry.is_message else before
        may_return = self.abandoned(entries[0].position, entries[0].position)
        known = sum(1 for _ in takewhile(self._revive, entries)) if may_return else 0
        new = entries[known:]
        self._index.insert([row_of_entry(entry) for entry in new], [entry.parsed.full_text for entry in new])
        self._header.move(entries[-1].position, entry_hash)
        if not known:
            self._cache.runs.put(self._header.id, cached.extended([], entries))
        return new

    def rewind(self, position: int) -> None:
        if position < self._header.length:
            self._cache.runs.put(self._header.id, self._cached().through(position))
            self._connection.execute(_ABANDON, {"ours": self._header.id, "after": position})
            self._header.move(position, next((entry.hash for entry in self._read(position, position)), b""))

    def return_to(self, position: int, entry_hash: bytes) -> None:
        """Make this entry the head, whichever branch it is on. The notes on that branch come back with it."""
        if self.has(position, entry_hash):
            self.rewind(position)
        elif path := self._abandoned_path(position, entry_hash):
            self.rewind(path[0].position - 1)
            self._connection.execute(_REVIVE, [self._place_of(entry) for entry in path])
            self._header.move(position, entry_hash)

    def _abandoned_path(self, position: int, entry_hash: bytes) -> list[Entry]:
        """The entries from where this one's branch leaves the current branch, up to itself."""
        path: list[Entry] = []
        for entry in reversed(self.abandoned(1, position)):
            if entry.position == position - len(path):
                is_next = is_parent(entry.hash, path[-1]) if path else entry.hash == entry_hash
                path += [entry] if is_next else []
        return path[::-1]

    def _cached(self) -> Run:
        run = self._cache.run(self._header.id)
        return run if run.entries and self.has(run.entries[-1].position, run.entries[-1].hash) else Run.empty()

    def _read(self, first: int, last: int, *, live: bool = True) -> list[Entry]:
        if max(first, 1) > last:
            return []
        values = {"ours": self._header.id, "is_live": live, "first": first, "last": last}
        return list(map(entry_of, execute(self._connection, _BETWEEN, values)))

    def _revive(self, entry: Entry) -> bool:
        return bool(self._connection.execute(_REVIVE, self._place_of(entry)).rowcount)

    def _place_of(self, entry: Entry) -> dict[str, object]:
        return {"ours": self._header.id, "at": entry.position, "entry_hash": entry.hash}
