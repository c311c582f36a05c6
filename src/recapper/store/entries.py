"""An entry of the log as a row, and the hash that chains it to the entries before it."""

import hashlib
from datetime import UTC, datetime
from typing import Any, NamedTuple

from sqlalchemy import Row

from recapper.formats import read
from recapper.formats.intake import dumps
from recapper.formats.times import parse_time
from recapper.memo import memoized
from recapper.messages import Entry, Message
from recapper.store.schema import LOG, decompressed, pack, unpack

_FOLLOWS_TALK = "follows_talk"  # the key of such an entry's row


class Found(NamedTuple):
    """A record's row."""

    position: int
    hash: bytes
    id: int
    record_type: str
    turn: int
    time: float | None
    key: str | None
    body: bytes
    name: str  # of its conversation
    cached: Entry | None  # the entry at its place, where that has been parsed already


def entry_of(row: Row[Any] | Found) -> Entry:
    if isinstance(row, Found) and row.cached:
        return row.cached
    return _parsed((decompressed(row.body), row.position, row.turn, row.hash, row.time, row.key))


@memoized
def _parsed(columns: tuple[bytes, int, int, bytes, float | None, str | None]) -> Entry:
    """Each block of a long conversation reads the same old entries again."""
    data, position, turn, entry_hash, seconds, key = columns
    body = unpack(data)
    if seconds is None:
        time = None
    elif body.get("timestamp"):
        time = parse_time(body["timestamp"])  # in the offset that it was given in
    else:
        time = datetime.fromtimestamp(seconds, UTC).astimezone()
    return Entry(position, turn, entry_hash, time, body, read(body), key == _FOLLOWS_TALK)


def chain(parent: bytes, body: Message) -> bytes:
    return hashlib.blake2b(parent + dumps(body).encode(errors="surrogatepass"), digest_size=16).digest()


def is_parent(parent: bytes, entry: Entry) -> bool:
    """Whether the entry directly follows the one with this hash."""
    return chain(parent, entry.body) == entry.hash


def row_of_entry(entry: Entry) -> dict[str, Any]:
    place = {"live": True, "record_type": LOG, "position": entry.position, "hash": entry.hash, "turn": entry.turn}
    key = _FOLLOWS_TALK if entry.follows_talk else None
    return place | {"time": entry.time and entry.time.timestamp(), "key": key, "body": pack(entry.body)}
