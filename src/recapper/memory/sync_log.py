"""Making the list that a program hands in the current branch of the log, and writing only what is new.

The list is the whole history, or a context of recapper's with more after it. It is taken for the last messages of a
longer history only when the program says so.
"""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from recapper.errors import InputError
from recapper.formats.identity import without_notes
from recapper.formats.intake import admit
from recapper.memory.append import Logged, append
from recapper.memory.last_messages import place_last_messages
from recapper.memory.placement import Matcher, Placement
from recapper.memory.sent_context import place_context
from recapper.notes.kinds import NoteKinds
from recapper.store.conversation import Transaction


def sync_log(tx: Transaction, kinds: NoteKinds, given: Sequence[Any], *, whole: bool) -> Logged:
    """`whole` is False where the list holds only the last messages."""
    if not given:
        raise InputError("fit needs at least one message. To empty a conversation, erase it.")
    leading = list(takewhile(_is_system, given))
    if leading or whole:  # the last messages may have left the system prompt behind
        _store_system_prompt(tx, leading)

    matcher = Matcher(tx.log, given[len(leading) :], first_number=len(leading) + 1)
    placement = _place(tx, matcher, whole)
    new = matcher.admitted(placement.known)
    tx.log.return_to(*placement.end)
    return Logged(append(tx, kinds, new), placement.variants)


def _place(tx: Transaction, matcher: Matcher, whole: bool) -> Placement:
    if not whole and tx.log.turns():
        return place_context(tx, matcher, unmarked=False) or place_last_messages(tx.log, matcher)
    as_history = matcher.place_from_start()
    if as_history.known and as_history.continues:
        return as_history
    as_context = place_context(tx, matcher, unmarked=True)
    return as_context if as_context and as_context.known > as_history.known else as_history


def _store_system_prompt(tx: Transaction, leading: Sequence[Any]) -> None:
    """A message that holds nothing but recapper's own notes is no part of it."""
    bare = (without_notes(item.body) for item in admit(leading))
    system = [message for message, sent in zip(bare, leading, strict=True) if message.get("content") or message == sent]
    tx.header.put("system", system or None)


def _is_system(message: Any) -> bool:
    return isinstance(message, dict) and message.get("role") in ("system", "developer")
