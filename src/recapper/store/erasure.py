"""Removing conversations, so that nothing of them is left in the store."""

from sqlalchemy import ColumnElement, select

from recapper.store.database import Database
from recapper.store.schema import conversations, records

_c = conversations.c


def erase(database: Database, *, conversation: str | None = None, user: str | None = None) -> int:
    """Given both, it removes the conversation only if it is that user's."""
    named = [column == name for column, name in ((_c.name, conversation), (_c.owner, user)) if name is not None]
    return _remove(database, *named) if named else 0


def expire(database: Database, before: float) -> int:
    return _remove(database, _c.updated < before)


def _remove(database: Database, *conditions: ColumnElement[bool]) -> int:
    with database.transaction() as connection:
        owners = connection.scalars(conversations.delete().where(*conditions).returning(_c.owner)).all()
        # The same user's other conversations may quote these in a memory block, or in excerpts.
        for owner in {owner for owner in owners if owner is not None}:
            connection.execute(conversations.update().where(_c.owner == owner).values(attachment=None))
            theirs = records.c.conversation.in_(select(_c.id).where(_c.owner == owner))
            connection.execute(records.delete().where(theirs, records.c.shelf == "layout"))
    database.cache.clear()
    with database.guarded():
        database.backend.scrub()
    return len(owners)
