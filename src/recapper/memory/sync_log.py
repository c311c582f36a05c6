"""Matching a history that a program hands in against the log, so that only what is new is written."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any, NamedTuple

from recapper.errors import InputError
from recapper.formats.identity import same, without_notes
from recapper.formats.intake import admit, plain
from recapper.memory.append import Logged, append
from recapper.memory.sent_context import recognise
from recapper.messages import Entry, Message
from recapper.notes.kinds import NoteKinds
from recapper.store.conversation import Transaction

_FIRST_LOOK = 8  # entries


class _Match(NamedTuple):
    """The history, from its message number `skipped` on, goes on from position `base`, where the log has `logged`."""

    base: int
    skipped: int
    logged: Sequence[Entry]


def sync_log(tx: Transaction, kinds: NoteKinds, given: Sequence[Any], *, whole: bool) -> Logged:
    """Make the history the current branch of the log.

    With `whole`, it is never taken for a tail or for a context, so nothing is used that it does not itself hold.
    """
    leading = list(takewhile(_is_system, given))
    system = [without_notes(item.body) for item in admit(leading)]
    tx.header.put(
        "system", [m for m, sent in zip(system, leading, strict=True) if m.get("content") or m == sent] or None
    )
    sent = given[len(leading) :]

    match = _Match(0, 0, _from_start(tx, sent))
    variants: dict[int, Message] = {}
    shared = _shared(match.logged, sent, variants)
    if not whole and (shared < len(match.logged) or not shared) and (other := _other_match(tx, sent, shared)):
        match, variants = other, {}
        shared = _shared(match.logged, sent[match.skipped :], variants)

    known = match.skipped + shared
    new = admit(sent[known:], first=len(leading) + known + 1)
    if shared < len(match.logged):
        tx.log.rewind(_fork(tx, match.logged[shared - 1].position if shared else match.base, match.logged[shared]))
    return Logged(append(tx, kinds, new), variants)


def _fork(tx: Transaction, last_shared: int, abandoned: Entry) -> int:
    """Events before a user's message happened whatever the message becomes. Those before a reply belong to it."""
    between = tx.log.between(last_shared + 1, abandoned.position - 1) if abandoned.parsed.opens_turn else []
    return last_shared + sum(1 for _ in takewhile(lambda event: not event.parsed.opens_turn, between))


def _from_start(tx: Transaction, sent: Sequence[Any]) -> list[Entry]:
    """The branch's messages. Where the very first differs, the rest need not be read."""
    opening = [entry for entry in tx.log.start(_FIRST_LOOK) if entry.is_message][:1]
    return opening if opening and not _shared(opening, sent[:1], {}) else _messages(tx.log.after(0))


def _other_match(tx: Transaction, sent: Sequence[Any], shared: int) -> _Match | None:
    """One of recapper's own contexts, or the last messages of the conversation, if that explains more of it."""
    if len(sent) <= shared or not tx.header.length:
        return None
    if sent_context := recognise(tx, sent, shared):
        return _Match(sent_context.position, sent_context.count, _messages(tx.log.after(sent_context.position)))
    reach = len(sent)
    while len(tail := _messages(tx.log.last(reach))) < len(sent) and reach < tx.header.length:
        reach *= 2
    for overlap in range(min(len(sent), len(tail)), shared, -1):
        if _shared(tail[-1:], sent[overlap - 1 : overlap], {}) and _shared(tail[-overlap:], sent, {}) == overlap:
            return _Match(tail[-overlap].position - 1, 0, tail[-overlap:])
    return None


def _shared(logged: Sequence[Entry], sent: Sequence[Any], variants: dict[int, Message]) -> int:
    """How many messages the two begin with."""
    most = min(len(logged), len(sent))
    if [entry.body for entry in logged[:most]] == sent[:most]:  # the usual case, at the speed of C
        return most
    for count, (entry, message) in enumerate(zip(logged, sent, strict=False)):
        if entry.body != message:
            try:
                message = plain(message)
            except InputError:
                return count
            if not (isinstance(message, dict) and same(entry.body, message)):
                return count
            variants[entry.position] = message
    return most


def _messages(entries: list[Entry]) -> list[Entry]:
    return [entry for entry in entries if entry.is_message]


def _is_system(message: Any) -> bool:
    return isinstance(message, dict) and message.get("role") in ("system", "developer")
