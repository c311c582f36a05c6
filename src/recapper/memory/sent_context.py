"""Knowing a context again, when a program sends it back with new messages after it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from recapper.formats.identity import prefix_hashes
from recapper.formats.intake import admit
from recapper.store.conversation import Transaction
from recapper.store.notes import Note
from recapper.view.items import Item

_NEWEST = 50


@dataclass(frozen=True, kw_only=True)
class SentContext(Note):
    """A context's first `count` messages stand for the log up to `position`. The rest of it were originals."""

    RECORD_TYPE: ClassVar[str] = "sent_context"

    first: str  # the hash of its first message
    prefix_hash: str  # and of all `count`
    count: int

    @property
    def lookup(self) -> str:
        return self.first


def sent_context_of(items: Sequence[Item], length: int) -> SentContext | None:
    count = len(items)
    while count and items[count - 1].treatment == "kept" and not (count < len(items) and items[count].seam):
        count -= 1
    if not count:
        return None
    if all(item.treatment != "memory" for item in items[:count]):  # a true history might begin in the same way
        count = min(count + 1, len(items))
    hashes = list(prefix_hashes(item.message for item in items[:count]))
    position = items[count].position - 1 if count < len(items) else length
    return SentContext(position=position, first=hashes[0], prefix_hash=hashes[-1], count=count)


def remember(tx: Transaction, sent_context: SentContext | None) -> None:
    if sent_context and tx.notes.find(SentContext, sent_context.first) != sent_context:
        tx.notes.write([sent_context])


def recognise(tx: Transaction, sent: Sequence[Any], beyond: int) -> SentContext | None:
    """An echo of more than `beyond` messages. Its branch becomes the current one again."""
    first = next(prefix_hashes(item.body for item in admit(sent[:1])))
    found = [
        pair for pair in tx.notes.find_on_any_branch(SentContext, first, _NEWEST) if beyond < pair[0].count <= len(sent)
    ]
    longest = max((sent_context.count for sent_context, _ in found), default=0)
    hashes = list(prefix_hashes(item.body for item in admit(sent[:longest])))
    for sent_context, anchor in found:
        if hashes[sent_context.count - 1] == sent_context.prefix_hash:
            tx.log.return_to(sent_context.position, anchor)
            return sent_context
    return None
