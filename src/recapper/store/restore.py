"""Reading an archive that `export` wrote. All of it is stored, or none."""

import json
import math
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import groupby
from typing import Any, NamedTuple

from sqlalchemy import Connection, select

from recapper.errors import InputError
from recapper.formats.intake import admit
from recapper.messages import Entry, in_context, is_event
from recapper.store.database import Database
from recapper.store.entries import chain, row_of_entry
from recapper.store.export import TITLE
from recapper.store.header import ABSENT, Header, check_name, lock
from recapper.store.index import Index
from recapper.store.notes import Note, note_from, row_of_note
from recapper.store.schema import CACHES, LOG, records
from recapper.store.scope import Scope
from recapper.store.shapes import is_well_formed
from recapper.store.upgrades import UPGRADES
from recapper.store.versions import FORMAT

Kinds = Mapping[str, type[Note]]  # by record type
OPENING = re.compile(rf'[\s\ufeff]*\{{\s*"{TITLE}"')


class _Record(NamedTuple):
    id: int
    row: dict[str, Any]
    text: str


@dataclass
class _Conversation:
    name: str
    user: str | None
    updated: float
    system: list[Any] | None
    head: tuple[int, bytes] = (0, b"")
    records: list[_Record] = field(default_factory=list)


def restore(database: Database, lines: Iterable[str], kinds: Kinds) -> list[str]:
    """Returns the conversations that were not there yet."""
    given = _read(lines, kinds)
    with database.transaction() as connection:
        database.backend.lock_store(connection)
        new = [(each, header) for each in given if (header := _make_room(connection, database, each))]
        # A user's facts and orders take effect in the order of their ids, from one conversation to the next.
        queued = [(record, header) for each, header in new for record in each.records]
        queued.sort(key=lambda pair: (pair[1].owner is None, pair[1].owner or pair[1].name, pair[0].id))
        for header, run in groupby(queued, key=lambda pair: pair[1]):
            batch = [record for record, _ in run]
            index = Index(connection, database.backend, Scope(header, None), database.cache)
            index.insert([record.row for record in batch], [record.text for record in batch])
    return [each.name for each, _ in new]


def _make_room(connection: Connection, database: Database, given: _Conversation) -> Header | None:
    """None if the store has it already, perhaps with more after it."""
    header = lock(connection, database.backend, given.name, None, create=False)
    if header.id == ABSENT:
        header = lock(connection, database.backend, given.name, given.user, create=True)
    ours = records.c.conversation == header.id
    used = connection.scalar(select(records.c.id).where(ours, records.c.record_type.not_in(CACHES)).limit(1))
    position, entry_hash = given.head
    head = select(records.c.id).where(ours, records.c.record_type == LOG, records.c.hash == entry_hash)
    if header.owner != given.user or (used and position and not connection.scalar(head)):
        raise InputError(
            f"The store has an older or a different conversation named {given.name!r}, so nothing was imported. "
            "Erase that one to replace it, or import into another store."
        )
    if used:
        return None
    connection.execute(records.delete().where(ours))
    header.move(position, entry_hash)
    header.put("system", given.system)
    header.put("last_request", None)
    header.touch(given.updated)
    header.save(connection)
    return header


def _read(lines: Iterable[str], kinds: Kinds) -> list[_Conversation]:
    found: list[_Conversation] = []
    expected = None  # the count in the last line, once that has been read
    numbered = ((number, line) for number, line in enumerate(lines, 1) if line.strip("\ufeff \t\r\n"))
    version = _format_of(next(numbered, (0, ""))[1])
    for number, line in numbered:
        try:
            value = json.loads(line)
            if "conversations" in value:
                expected = value["conversations"]
            else:
                found.append(_conversation(_upgraded(value, version), kinds))
        except InputError as error:
            raise InputError(f"Line {number} of the archive cannot be used. {error}") from None
        except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, OSError, RecursionError):
            raise InputError(f"Line {number} of the archive is damaged or cut short. Export it again.") from None
    if expected != len(found) or len({each.name for each in found}) != expected:
        raise InputError("The archive is cut short, or has lines missing or repeated. Export it again.")
    return found


def _format_of(line: str) -> int:
    version = None
    with suppress(ValueError, TypeError, KeyError, RecursionError):
        version = json.loads(line.lstrip("\ufeff"))[TITLE]
    if type(version) is not int or version < 1:
        raise InputError("This is not an archive as recapper exports it, with one JSON object on each line.")
    if version > FORMAT:
        raise InputError(f"This archive has format {version}, and this release reads up to {FORMAT}. Upgrade recapper.")
    return version


def _upgraded(conversation: dict[str, Any], version: int) -> dict[str, Any]:
    for upgrade in UPGRADES[version - 1 :]:
        conversation = conversation | {"records": upgrade.archive(conversation["records"])}
    return conversation


def _conversation(value: dict[str, Any], kinds: Kinds) -> _Conversation:
    system = [item.body for item in admit(value["system"] or [], stored=True)]
    found = _Conversation(value["conversation"], value["user"], float(value["updated"]), system or None)
    if not math.isfinite(found.updated):
        raise ValueError
    check_name("conversation", found.name)
    if found.user is not None:
        check_name("user", found.user)

    parents = {record["id"]: record["after"] for record in value["records"] if record["record_type"] == LOG}
    live, at = {None}, value["head"]
    while at not in live:
        live.add(at)
        at = parents[at]

    places: dict[int | None, tuple[int, int, bytes]] = {None: (0, 0, b"")}  # each entry's position, turn and hash
    last_messages: dict[int | None, Entry | None] = {None: None}  # at or before each entry
    for record in value["records"]:
        id, body, (position, turn, entry_hash) = int(record["id"]), record["body"], places[record["after"]]
        if record["record_type"] == LOG:
            ((body, parsed, _),) = admit([body], events=is_event(body), first=position + 1, stored=True)
            places[id] = place = (
                position + 1,
                turn + (parsed.opens_turn and not is_event(body)),
                chain(entry_hash, body),
            )
            time = None if record["time"] is None else datetime.fromtimestamp(record["time"], UTC)
            entry = in_context(Entry(*place, time, body, parsed), before := last_messages[record["after"]])
            last_messages[id] = entry if entry.is_message else before
            row, text = row_of_entry(entry) | {"live": id in live}, parsed.full_text
        else:
            if record["record_type"] not in kinds:
                kind = f"{record['record_type']!r:.60}"
                raise InputError(f"It has notes of the type {kind}. Give their kind in note_kinds=, and restore again.")
            note = note_from(kinds[record["record_type"]], body, position=position)
            if not is_well_formed(note):
                raise TypeError
            row, text = row_of_note(note, entry_hash) | {"live": record["after"] in live}, note.searchable
        found.records.append(_Record(id, {"turn": None, "key": None, "weight": None} | row, text))
    ids = [record.id for record in found.records]
    if ids != sorted(set(ids)) or len(set(places.values())) != len(places):
        raise ValueError
    found.head = places[value["head"]][::2]
    return found
