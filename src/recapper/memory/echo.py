"""Knowing a context again, when a program sends it back with new messages after it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from recapper.formats.identity import prefix_digests
from recapper.formats.intake import admit
from recapper.store.desk import Transaction
from recapper.store.notes import Note
from recapper.store.shelves import Shelf
from recapper.view.units import Item

_NEWEST = 50


@dataclass(frozen=True, kw_only=True)
class Echo(Note):
    """A context's first `count` messages stand for the log up to `position`. The rest of it were originals."""

    SHELF: ClassVar[Shelf] = "echo"

    first: str  # the digest of its first message
    digest: str  # and of all `count`
    count: int

    @property
    def lookup(self) -> str:
        return self.first


def echo_of(items: Sequence[Item], length: int) -> Echo | None:
    count = len(items)
    while count and items[count - 1].fate == "kept" and not (count < len(items) and items[count].seam):
        count -= 1
    if not count:
        return None
    if all(item.fate != "memory" for item in items[:count]):  # a true history might begin in the same way
        count = min(count + 1, len(items))
    digests = list(prefix_digests(item.message for item in items[:count]))
    position = items[count].position - 1 if count < len(items) else length
    return Echo(position=position, first=digests[0], digest=digests[-1], count=count)


def remember(tx: Transaction, echo: Echo | None) -> None:
    if echo and tx.notes.find(Echo, echo.first) != echo:
        tx.notes.write([echo])


def recognise(tx: Transaction, sent: Sequence[Any], beyond: int) -> Echo | None:
    """An echo of more than `beyond` messages. Its branch becomes the current one again."""
    first = next(prefix_digests(item.body for item in admit(sent[:1])))
    found = [pair for pair in tx.notes.find_on_any_branch(Echo, first, _NEWEST) if beyond < pair[0].count <= len(sent)]
    longest = max((echo.count for echo, _ in found), default=0)
    digests = list(prefix_digests(item.body for item in admit(sent[:longest])))
    for echo, anchor in found:
        if digests[echo.count - 1] == echo.digest:
            tx.log.return_to(echo.position, anchor)
            return echo
    return None
