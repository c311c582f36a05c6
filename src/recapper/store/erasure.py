"""Removing conversations, so that nothing of them is left in the store."""

from sqlalchemy import ColumnElement, Connection, and_, select

from recapper.store.database import Database
from recapper.store.expiry import move_forgets_and_resolves, move_lasting_commands
from recapper.store.schema import conversations, records

_c = conversations.c
_BATCH = 5000  # users in one statement


def erase(database: Database, *, conversation: str | None = None, user: str | None = None) -> int:
    """Given both, it removes the conversation only if it is that user's."""
    named = [column == name for column, name in ((_c.name, conversation), (_c.owner, user)) if name is not None]
    return _remove(database, and_(*named)) if named else 0


def expire(database: Database, before: float) -> int:
    """A user who still has a conversation keeps what the program pinned for them."""
    return _remove(database, _c.updated < before, keep_commands=True)


def _remove(database: Database, condition: ColumnElement[bool], *, keep_commands: bool = False) -> int:
    with database.transaction() as connection:
        database.backend.lock_store(connection)
        owners = list(connection.scalars(select(_c.owner).where(condition, _c.owner.is_not(None)).distinct()))
        _unquote(connection, owners)
        move_forgets_and_resolves(connection, condition)
        if keep_commands:
            move_lasting_commands(connection, condition)
        if removed := connection.execute(conversations.delete().where(condition)).rowcount:
            database.backend.erased(connection)
    if owners:
        with database.transaction() as connection:  # for a conversation that began before the deletion was committed
            database.backend.lock_store(connection)
            _unquote(connection, owners)
    if removed:
        database.cache.clear()
    with database.guarded():
        database.backend.scrub()
    return removed


def _unquote(connection: Connection, owners: list[str]) -> None:
    """A user's other conversations may quote the erased in a memory block, in excerpts, or in work under way."""
    for start in range(0, len(owners), _BATCH):
        theirs = _c.owner.in_(owners[start : start + _BATCH])
        connection.execute(conversations.update().where(theirs).values(last_request=None, erasures=_c.erasures + 1))
        states = (
            records.c.conversation.in_(select(_c.id).where(theirs)),
            records.c.record_type.in_(["compaction", "attachment"]),
        )
        connection.execute(records.delete().where(*states))
