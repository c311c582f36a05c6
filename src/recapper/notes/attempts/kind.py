"""The `NoteKind` of this folder: what it notes, and its lines in the memory block."""

from collections.abc import Iterable, Iterator
from typing import ClassVar

from recapper.notes.attempts.ledger import Attempt, ledger, quote_attempts
from recapper.notes.kind import BlockSource, Line, NewEntries, NoteKind, Section
from recapper.store.notes import Note
from recapper.text.language import label


class Attempts(NoteKind):
    """The ledger of failed calls. Calls that later passed are the first to give up their room."""

    name = "failures"
    records: ClassVar = {"attempt": Attempt}

    def notes_from(self, new: NewEntries) -> Iterable[Note]:
        return quote_attempts(new.notes, [*new.earlier_steps, *new.steps], new.entries[0].position)

    def sections(self, source: BlockSource) -> Iterator[Section]:
        attempts = ledger(source.notes.read(Attempt, through=source.cut, newest=400))
        newest_first = sorted(enumerate(attempts), key=lambda pair: -pair[1].position)
        for passed, weight in ((False, 8), (True, 0.01)):
            lines = [Line((row,), each.line(source.language)) for row, each in newest_first if each.passed == passed]
            yield Section(label(source.language, "section_failures"), iter(lines), weight)
