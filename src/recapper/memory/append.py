"""Putting new messages and events in the log, with the notes that they yield at once."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import groupby, takewhile

from recapper.formats.intake import Admitted
from recapper.messages import Message
from recapper.notes.kinds import NoteKinds
from recapper.notes.signals.signal import Signal
from recapper.store.conversation import Transaction


@dataclass(frozen=True)
class Logged:
    """What came of logging some messages."""

    signals: Sequence[Signal] = ()
    variants: dict[int, Message] = field(default_factory=dict)  # how the caller now spells messages that were logged


def add_messages(tx: Transaction, kinds: NoteKinds, items: Sequence[Admitted]) -> Logged:
    """System messages that open a conversation are its system prompt, and adding that again changes nothing."""
    system: list[Message] = tx.header.get("system") or []
    leading = list(takewhile(lambda item: item.parsed.role == "system", items))
    if leading and not any(entry.is_message for entry in tx.log.last(100)):
        tx.header.put("system", [*system, *(item.body for item in leading if item.body not in system)])
        return Logged(append(tx, kinds, items[len(leading) :]))
    known = sum(1 for _ in takewhile(lambda item: item.body in system, leading))
    return Logged(append(tx, kinds, items[known:]))


def append(tx: Transaction, kinds: NoteKinds, items: Sequence[Admitted]) -> list[Signal]:
    if _is_live(items):
        now = datetime.now().astimezone()
        items = [item._replace(time=item.time or now) for item in items]
    return [note for note in kinds.write_notes(tx, tx.log.append(items)) if isinstance(note, Signal)]


def take_back(tx: Transaction) -> Message | None:
    for position in range(tx.header.length, 0, -1):
        if (entry := tx.log.at([position])[0]).is_message:
            tx.log.rewind(position - 1)
            return entry.body
    system: list[Message] = tx.header.get("system") or []
    tx.header.put("system", system[:-1] or None)
    return system[-1] if system else None


def _is_live(items: Sequence[Admitted]) -> bool:
    """More than one exchange at a time is an import, and the time of an import is not when it was said."""
    replies = sum(role == "assistant" for role, _ in groupby(item.parsed.role for item in items))
    return replies <= 2 and sum(item.parsed.opens_turn for item in items) <= 1
