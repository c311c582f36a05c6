"""The steps from each format of the store, and of its archives, to the next."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, select

from recapper.store.schema import conversations, pack, records, unpack

_RENAMED_IN_2 = {"order": "command", "pass": "progress", "echo": "sent_context"}


class Upgrade(NamedTuple):
    """One step. `store` changes a database, and `record` returns one record of an archive in the next format."""

    store: Callable[[Connection], None]
    record: Callable[[dict[str, Any]], dict[str, Any]]


def _store_to_2(connection: Connection) -> None:
    connection.exec_driver_sql("ALTER TABLE recapper_records RENAME COLUMN shelf TO record_type")
    connection.exec_driver_sql("ALTER TABLE recapper_conversations RENAME COLUMN gauge TO calibration")
    for old, new in _RENAMED_IN_2.items():
        connection.execute(records.update().where(records.c.record_type == old).values(record_type=new))

    # These hold text that was written for a context. The next turn writes them again.
    connection.execute(records.delete().where(records.c.record_type.in_(["layout", "draft"])))
    connection.execute(conversations.update().values(attachment=None))

    sent_contexts = select(records.c.id, records.c.body).where(records.c.record_type == "sent_context")
    for id, packed in connection.execute(sent_contexts).all():
        body = unpack(packed)
        body["prefix_hash"] = body.pop("digest")
        connection.execute(records.update().where(records.c.id == id).values(body=pack(body)))


def _record_to_2(record: dict[str, Any]) -> dict[str, Any]:
    return record | {"record_type": _RENAMED_IN_2.get(record["shelf"], record["shelf"])}


UPGRADES: Sequence[Upgrade] = (Upgrade(_store_to_2, _record_to_2),)  # the first takes format 1 to format 2
