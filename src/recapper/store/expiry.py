"""What outlasts a removed conversation: the program's commands that still hold for an active user."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from sqlalchemy import ColumnElement, Connection, func, select

from recapper.store.schema import LOG, conversations, pack, records, unpack

_c, _r = conversations.c, records.c


@dataclass(frozen=True)
class _LastCommand:
    """The last command on one fact."""

    id: int
    body: dict[str, Any]
    expiring: bool
    overrides: bool  # an earlier command on that fact is in a conversation that stays


def move_forgets_and_resolves(connection: Connection, going: ColumnElement[bool]) -> None:
    """Keep each while the user has a conversation from before it, which may hold the value, promise or signal.

    A `resolve` is kept only if it names one promise or signal, which it does by a hash.
    """
    commands = select(_r.id, _r.body, _c.owner).join_from(records, conversations)
    for row in connection.execute(commands.where(going, _c.owner.is_not(None), _r.record_type == "command")).all():
        body = unpack(row.body)
        resolves_one = body["action"] == "resolve" and body.get("key", "").startswith(("promise.", "signal."))
        if body["action"] != "forget" and not resolves_one:
            continue
        older = select(_c.id).join_from(records, conversations).where(_c.owner == row.owner, ~going, _r.id < row.id)
        if heir := connection.scalar(older.order_by(_c.updated.desc()).limit(1)):
            body.pop("after", None)  # a place in the log that is going
            connection.execute(records.update().where(_r.id == row.id).values(conversation=heir, body=pack(body)))


def move_lasting_commands(connection: Connection, expiring: ColumnElement[bool]) -> None:
    """Move them from the expiring conversations to the one that their user used last.

    A pin always lasts. A correction or a `forget` lasts while something remains that it may have overridden.
    """
    with_expiring, with_active = (select(_c.owner).where(side).correlate(None) for side in (expiring, ~expiring))
    commands = select(_r.id, _r.body, _c.owner, expiring.label("expiring")).join_from(records, conversations)
    commands = commands.where(_c.owner.in_(with_expiring), _c.owner.in_(with_active), _r.record_type == "command")
    rows = connection.execute(commands.where(_r.live).order_by(_c.owner, _r.id)).all()
    for owner, theirs in groupby(rows, lambda row: row.owner):
        active = select(_c.id).where(_c.owner == owner, ~expiring)
        heir = connection.scalar(active.order_by(_c.updated.desc()).limit(1))
        openings = _r.conversation.in_(active), _r.live, _r.record_type == LOG, _r.position == 1
        first_said = connection.scalar(select(func.min(_r.id)).where(*openings))
        for last in _last_commands(theirs):
            update = records.update().where(_r.id == last.id)
            if not last.expiring:
                connection.execute(update.values(body=pack(last.body)))
            elif last.body["action"] == "pin" or last.overrides or (first_said and first_said < last.id):
                last.body.pop("after", None)  # a place in the log that is going
                connection.execute(update.values(conversation=heir, body=pack(last.body)))


def _last_commands(rows: Iterable[Any]) -> list[_LastCommand]:
    """The correction of a pinned fact becomes a pin itself, since the first pin may be going."""
    last: dict[str, _LastCommand] = {}
    for row in rows:
        body = unpack(row.body)
        if body["action"] not in ("pin", "correct", "forget"):
            continue
        before = last.get(body["key"])
        if before and (before.body["action"], body["action"]) == ("pin", "correct"):
            body["action"] = "pin"
        overrides = bool(before and (before.overrides or not before.expiring))
        last[body["key"]] = _LastCommand(row.id, body, row.expiring, overrides)
    return list(last.values())
