"""The one interface for a kind of note.

A note is anything that is derived from the log: a summary, a fact, a failed attempt. A kind says what it notes as
messages arrive, what it asks of the model, and which lines it offers to the memory block. Storage, branches, archives,
search and background jobs follow from that.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import ClassVar, NamedTuple

from recapper.messages import Entry
from recapper.notes.batch import Batch
from recapper.notes.forgetting import Forgotten
from recapper.notes.stream import Step
from recapper.notes.transcript import cited
from recapper.settings import Settings, ToolRule
from recapper.store.index import Index
from recapper.store.log import Log
from recapper.store.notes import Note, Notes
from recapper.strategies import Strategy
from recapper.text.language import Language
from recapper.text.tokens import CountTokens


@dataclass(frozen=True)
class NewEntries:
    """What has just been logged."""

    entries: Sequence[Entry]
    earlier: Sequence[Entry]  # some of those before them
    steps: Sequence[Step]  # the tool results among the new entries, each with its call
    earlier_steps: Sequence[Step]
    notes: Notes  # what is stored so far
    tool_policy: Mapping[str, ToolRule]


class Question(NamedTuple):
    """One section that the model is asked to write, with one item on each line."""

    heading: str
    instructions: str
    read: Callable[[str], Iterable[Note]]  # makes notes of one line, or raises `UnsupportedError`
    known: str = ""  # what is noted so far, which the model is shown
    tokens: int = 200  # the room that the section may need in the reply


class Answers(NamedTuple):
    """What one kind got from a reply, after the checks."""

    notes: Sequence[Note]
    complete: bool  # the reply had sections and was not cut off, so what it leaves out was left out on purpose
    problems: tuple[str, ...]  # why lines of any kind were mended or dropped

    @property
    def dropped(self) -> list[str]:
        """The lines of any kind that were dropped, each followed by the reason where a rule gave one."""
        return [problem.removeprefix("Dropped: ") for problem in self.problems if problem.startswith("Dropped: ")]


@dataclass(frozen=True)
class BlockSource:
    """What the memory block is written from."""

    notes: Notes
    log: Log
    index: Index
    cut: int  # the block stands for the entries up to here
    facts_through: int  # the cut, or later where facts are sent as soon as they are known
    sent: frozenset[int]  # the positions before the cut that are sent beside the block, word for word
    room: int
    forgotten: Forgotten
    settings: Settings
    strategy: Strategy
    language: Language
    count: CountTokens

    def cited(self, text: str, note: Note, speaker: str = "") -> str:
        """The text, followed by who said it, when, and where."""
        return cited(text, note, speaker, self.notes.conversation, self.language, self.settings.mask)

    def carried(self, texts: Iterable[str]) -> Iterator[str]:
        """As many of these lines from the user's other conversations as one kind may bring. The best come first."""
        room = self.settings.policy.profile_tokens
        for text in texts:
            if (size := self.count(text)) <= room:
                room -= size
                yield text


class Line(NamedTuple):
    """One item of a section. Items are written in the order of `row`, and those of one row share a line."""

    row: int
    text: str
    prefix: str = "- "
    column: int = 0
    day: date | None = None  # it is written above the first of that day's lines
    is_message: bool = False  # its row is a place in the log, so a gap after it is marked
    needs: Sequence["Line"] = ()  # it would mislead without these, so it is shown with them or not at all


class Section(NamedTuple):
    """Lines that a kind offers to the block, the most important first. Sections with one heading are written as one."""

    heading: str
    lines: Iterable[Line]
    weight: float = 10  # its share of the room, against the others; `Policy` has those of the built-in kinds
    first: bool = False  # its lines come before all others, and may take more than the block's share
    required: bool = False  # it is an error if one of its lines does not fit
    total: int = 0  # its items, offered or not, where the block is to say how many of them it does not show


class NoteKind:
    """A kind of note. A program adds its own with `Memory(store, note_kinds=[...])`."""

    name: ClassVar[str]
    note_classes: ClassVar[Sequence[type[Note]]] = ()

    def notes_from(self, new: NewEntries) -> Iterable[Note]:
        """The notes that need no model. They are stored in the transaction that logs the entries."""
        return ()

    def questions(self, batch: Batch, notes: Notes) -> Iterable[Question]:
        """What the model is to write about a batch of messages. All kinds share one call."""
        return ()

    def store(self, batch: Batch, notes: Notes, answers: Answers) -> None:
        """Keep what the model wrote."""
        notes.write(answers.notes)

    def sections(self, source: BlockSource) -> Iterable[Section]:
        """What it offers to the memory block."""
        return ()
