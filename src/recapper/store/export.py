"""Writing an archive: JSON Lines of a title, a line for each conversation, and a count that shows it to be whole.

A conversation's records are those of all its branches, in the order of writing. Each names the entry that it comes
`after`, so positions, hashes and indexes are not carried: `restore` derives them again.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from sqlalchemy import Row, select

from recapper.errors import InputError
from recapper.formats.intake import dumps
from recapper.store.database import Database
from recapper.store.entries import chain
from recapper.store.header import names
from recapper.store.schema import CACHES, LOG, conversations, records, unpack
from recapper.store.versions import FORMAT

TITLE = "recapper_archive"
# What UTF-8 cannot carry, and what some readers take for the end of a line.
_AWKWARD = re.compile("[\x85\u2028\u2029\ud800-\udfff]")


def export(database: Database, conversation: str | None, user: str | None) -> Iterator[str]:
    with database.transaction() as connection:
        found = [name for name in names(connection, user) if conversation in (None, name)]
    if not found and (conversation, user) != (None, None):
        raise InputError("The store has no such conversation or user.")
    return _lines(_conversation(database, name, user) for name in found)


def _lines(found: Iterable[dict[str, Any] | None]) -> Iterator[str]:
    yield dumps({TITLE: FORMAT}) + "\n"
    count = 0
    for conversation in filter(None, found):
        yield _AWKWARD.sub(lambda match: f"\\u{ord(match[0]):04x}", dumps(conversation)) + "\n"
        count += 1
    yield dumps({"conversations": count}) + "\n"


def _conversation(database: Database, name: str, user: str | None) -> dict[str, Any] | None:
    """None if it has been erased meanwhile."""
    with database.transaction() as connection:
        own = connection.execute(select(conversations).where(conversations.c.name == name).with_for_update()).first()
        if own is None or user not in (None, own.owner):
            return None
        kept = select(records).where(records.c.conversation == own.id, records.c.record_type.not_in(CACHES))
        rows = sorted(connection.execute(kept), key=lambda row: row.id)
    entries: dict[int, dict[bytes, int | None]] = defaultdict(dict, {0: {b"": None}})  # ids, by position and hash
    for row in rows:
        if row.record_type == LOG:
            entries[row.position][row.hash] = row.id
    return {
        "conversation": name,
        "user": own.owner,
        "updated": own.updated,
        "system": unpack(own.system),
        "head": entries[own.length][own.head],
        "records": [_record(row, entries) for row in rows],
    }


def _record(row: Row[Any], entries: dict[int, dict[bytes, int | None]]) -> dict[str, Any]:
    record = {"id": row.id, "record_type": row.record_type, "body": unpack(row.body)}
    if row.record_type != LOG:
        return record | {"after": entries[row.position][row.hash]}
    parents = entries[row.position - 1]
    return record | {"after": parents[_parent(list(parents), record["body"], row.hash)], "time": row.time}


def _parent(candidates: Sequence[bytes], body: Any, entry_hash: bytes) -> bytes:
    return next(parent for parent in candidates if len(candidates) == 1 or chain(parent, body) == entry_hash)
