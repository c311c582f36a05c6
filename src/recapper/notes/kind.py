"""The one interface for a kind of note.

A note is anything that is derived from the log: a summary, a fact, a failed attempt. A kind says what it notes as
messages arrive, and which lines it offers to the memory block. Storage, branches, archives and search follow from the
classes that it names.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from recapper.messages import Entry
from recapper.notes.stream import Step
from recapper.store.log import Log
from recapper.store.notes import Note, Notes
from recapper.strategies import Strategy
from recapper.text.language import Language
from recapper.text.tokens import CountTokens


@dataclass(frozen=True)
class NewEntries:
    """What has just been logged."""

    entries: Sequence[Entry]
    steps: Sequence[Step]  # the tool results among them, each with its call
    earlier_steps: Sequence[Step]  # those just before them
    notes: Notes  # what is stored so far


@dataclass(frozen=True)
class BlockSource:
    """What the memory block is written from."""

    notes: Notes
    log: Log
    cut: int  # the block stands for the entries up to here
    facts_through: int
    request: Sequence[Entry]  # entries before the cut that are sent beside the block, word for word
    strategy: Strategy
    language: Language
    count: CountTokens


class Line(NamedTuple):
    """One item of a section. Items are written in the order of `row`, and those of one row share a line."""

    row: tuple[int, ...]
    text: str
    column: int = 0
    prefix: str = "- "
    joint: str = ""  # stands between the items of one row
    point: str = ""  # where given, the item is needless once another section holds these words


class Section(NamedTuple):
    """Lines that a kind offers to the block, the most important first. Sections with one heading are written as one."""

    heading: str
    lines: Iterator[Line]
    weight: float  # its share of the room, against the others that still have something to say


class NoteKind:
    """A kind of note. A program adds its own with `Memory(store, note_kinds=[...])`."""

    name: ClassVar[str]
    records: ClassVar[Mapping[str, type[Note]]] = {}

    def notes_from(self, new: NewEntries) -> Iterable[Note]:
        """The notes that need no model. They are stored in the transaction that logs the entries."""
        return ()

    def sections(self, source: BlockSource) -> Iterable[Section]:
        """What it offers to the memory block."""
        return ()
