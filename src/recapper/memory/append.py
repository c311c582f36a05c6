"""Putting new messages and events in the log, with the notes that they yield at once."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import groupby, takewhile

from recapper.formats import without_thinking
from recapper.formats.identity import same
from recapper.formats.intake import Admitted, admit
from recapper.memory.placement import messages_in
from recapper.messages import Message, ParsedMessage
from recapper.notes.kinds import NoteKinds
from recapper.notes.signals.signal import Signal
from recapper.store.conversation import Transaction
from recapper.store.entries import is_parent

_LONGEST_REPLY = 20  # items that are searched for the time of a reply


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


def add_reply(
    tx: Transaction, kinds: NoteKinds, asked: Sequence[Message], reply: Sequence[Admitted], *, whole: bool
) -> list[Signal]:
    """Log a reply, if the current branch still ends with what was asked. `whole` says that `asked` is all of it."""
    logged = [entry.body for entry in messages_in(tx.log.after(0) if whole else tx.log.last(len(asked)))]
    ends_with_asked = bool(logged) and all(map(same, reversed(logged), reversed(asked)))
    if not ends_with_asked or (whole and len(logged) != len(asked)) or all(item.parsed.blank for item in reply):
        return []
    if not whole:  # older messages are sent as they were logged, so thinking that the program drops would come back
        reply = admit(without_thinking(item.body) for item in reply)
    return append(tx, kinds, reply)


def append(tx: Transaction, kinds: NoteKinds, items: Sequence[Admitted]) -> list[Signal]:
    if _is_live(items):
        now = datetime.now().astimezone()
        earlier = _times_of_abandoned_replies(tx) if items and items[0].parsed.role == "assistant" else {}
        items = [item._replace(time=item.time or earlier.get(_said(item.parsed)) or now) for item in items]
    return [note for note in kinds.write_notes(tx, tx.log.append(items)) if isinstance(note, Signal)]


def take_back(tx: Transaction) -> Message | None:
    for position in range(tx.header.length, 0, -1):
        if (entry := tx.log.at([position])[0]).is_message:
            tx.log.rewind(position - 1)
            return entry.body
    system: list[Message] = tx.header.get("system") or []
    tx.header.put("system", system[:-1] or None)
    return system[-1] if system else None


def _times_of_abandoned_replies(tx: Transaction) -> dict[tuple[str, ...], datetime | None]:
    """Of those that followed the head. One that comes back with other fields keeps the time that it was said."""
    parents, times = [tx.header.head], {}
    for entry in tx.log.abandoned(tx.header.length + 1, tx.header.length + _LONGEST_REPLY):
        if entry.parsed.role == "assistant" and any(is_parent(parent, entry) for parent in parents):
            parents.append(entry.hash)
            times[_said(entry.parsed)] = entry.time
    return times


def _said(parsed: ParsedMessage) -> tuple[str, ...]:
    return parsed.role, parsed.text, *(call.id for call in parsed.calls)


def _is_live(items: Sequence[Admitted]) -> bool:
    """More than one exchange at a time is an import, and the time of an import is not when it was said."""
    replies = sum(role == "assistant" for role, _ in groupby(item.parsed.role for item in items))
    return replies <= 2 and sum(item.parsed.opens_turn for item in items) <= 1
