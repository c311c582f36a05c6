"""Following a list of messages through the log, on the current branch or on an abandoned one. Nothing is changed."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile
from typing import Any, NamedTuple

from recapper.errors import InputError
from recapper.formats.identity import same
from recapper.formats.intake import Admitted, admit, plain
from recapper.messages import Entry, Message
from recapper.store.entries import is_parent
from recapper.store.log import Log

_FIRST_LOOK = 8  # entries
_PROVENANCE = ("timestamp", "author")


class Point(NamedTuple):
    """An entry on any branch, or the start of the log."""

    position: int = 0
    hash: bytes = b""

    @classmethod
    def of(cls, entry: Entry) -> "Point":
        return cls(entry.position, entry.hash)


class Placement(NamedTuple):
    """One way to read a list: the log already holds its first `known` messages, and the rest go after `end`."""

    known: int
    end: Point
    continues: bool  # it abandons no message of the current branch
    abandoned_turns: int | None  # the user's messages among those that it abandons; None if it is on another branch
    variants: dict[int, Message]  # the known messages that the list spells otherwise than the log, by position


class Matcher:
    """Matches one list of messages against the log."""

    def __init__(self, log: Log, sent: Sequence[Any], first_number: int) -> None:
        """`first_number` is the number that an error gives the first message."""
        self.sent = sent
        self._log, self._first_number = log, first_number
        self._abandoned: dict[int, list[Entry]] = {}  # by position

    def admitted(self, start: int = 0, stop: int | None = None) -> list[Admitted]:
        """Checked copies of a slice of the list."""
        return admit(self.sent[start:stop], first=self._first_number + start)

    def place_from_start(self) -> Placement:
        """The list as a whole history. Where its very first message differs, the log need not be read."""
        opening = messages_in(self._log.between(1, _FIRST_LOOK))[:1]
        differs = opening and not self._count_shared(opening, self.sent[:1], {})
        return self.place_after(Point(), 0, opening if differs else messages_in(self._log.after(0)))

    def place_at(self, entry: Entry, following: Sequence[Entry] | None) -> Placement | None:
        """The list as starting with this entry, if it does."""
        variants: dict[int, Message] = {}
        if not self._count_shared([entry], self.sent[:1], variants):
            return None
        placement = self.place_after(Point.of(entry), 1, following)
        return placement._replace(variants=variants | placement.variants)

    def place_after(self, start: Point, skipped: int, following: Sequence[Entry] | None) -> Placement:
        """The list, less its first `skipped` messages, as going on from `start`.

        `following` holds the current branch's messages after `start`. It is None if `start` has been abandoned.
        """
        variants: dict[int, Message] = {}
        shared = self._count_shared(following or [], self.sent[skipped:] if skipped else self.sent, variants)
        continues = following is not None and shared == len(following)
        if following is None:
            end, abandoned_turns = start, None
        elif continues:
            head = self._log.head()
            end, abandoned_turns = Point.of(head) if head else Point(), 0
        else:
            first_abandoned = following[shared]
            end = self._fork(Point.of(following[shared - 1]) if shared else start, first_abandoned)
            abandoned_turns = self._log.turns() - first_abandoned.turn + first_abandoned.parsed.opens_turn

        known = skipped + shared
        while known < len(self.sent) and (entry := self._abandoned_match(end, self.sent[known], variants)):
            known, end = known + 1, Point.of(entry)
        return Placement(known, end, continues, abandoned_turns, variants)

    def _count_shared(self, logged: Sequence[Entry], sent: Sequence[Any], variants: dict[int, Message]) -> int:
        """How many messages the two begin with. Those that are spelled otherwise are added to `variants`."""
        most = min(len(logged), len(sent))
        if [entry.body for entry in logged[:most]] == sent[:most]:  # the usual case, at the speed of C
            return most
        spellings = self._log.spellings()  # some programs respell every reply, and to check one takes long
        for count, (entry, message) in enumerate(zip(logged, sent, strict=False)):
            if entry.body == message:
                continue
            spelling = spellings.get(entry.hash)
            if spelling is None or spelling != message:
                spelling = _as_spelling_of(entry, message)
            if spelling is None:
                return count
            variants[entry.position] = spellings[entry.hash] = spelling
        return most

    def _fork(self, last_shared: Point, abandoned: Entry) -> Point:
        """Events before a user's message happened whatever the message becomes. Those before a reply belong to it."""
        if not abandoned.parsed.opens_turn:
            return last_shared
        between = self._log.between(last_shared.position + 1, abandoned.position - 1)
        kept = list(takewhile(lambda event: not event.parsed.opens_turn, between))
        return Point.of(kept[-1]) if kept else last_shared

    def _abandoned_match(self, start: Point, message: Any, variants: dict[int, Message]) -> Entry | None:
        """The same message on a branch that once went on from `start`, after any events."""
        parents = [start]
        while parents:
            children = [child for parent in parents for child in self._abandoned_children(parent)]
            for child in messages_in(children):
                if not _said_anew(child, message) and self._count_shared([child], [message], variants):
                    return child
            parents = [Point.of(child) for child in children if not child.is_message]
        return None

    def _abandoned_children(self, parent: Point) -> list[Entry]:
        position = parent.position + 1
        if position not in self._abandoned:
            last = position + len(self._abandoned)  # each read doubles what is held, so a long branch takes few
            found: defaultdict[int, list[Entry]] = defaultdict(list)
            for entry in self._log.abandoned(position, last):
                found[entry.position].append(entry)
            self._abandoned |= {each: found[each] for each in range(position, last + 1)}
        return [entry for entry in self._abandoned[position] if is_parent(parent.hash, entry)]


def messages_in(entries: Sequence[Entry]) -> list[Entry]:
    return [entry for entry in entries if entry.is_message]


def _said_anew(entry: Entry, message: Any) -> bool:
    """Whether the message says that it comes from another time or author than the entry."""
    if not isinstance(message, dict):
        return False
    return any(name in message and plain(message[name]) != entry.body.get(name) for name in _PROVENANCE)


def _as_spelling_of(entry: Entry, message: Any) -> Message | None:
    """A copy of the message, if it is the entry's in another spelling."""
    try:
        copy = plain(message)
    except InputError:
        return None
    return copy if isinstance(copy, dict) and same(entry.body, copy) else None
