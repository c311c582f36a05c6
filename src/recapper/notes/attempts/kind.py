"""What was tried and failed: tool calls by their results, and fixes that were tried in words by a model."""

from collections.abc import Iterable, Iterator

from recapper.notes.attempts.ledger import Attempt, ledger, quote_attempts
from recapper.notes.batch import Batch, UnsupportedError
from recapper.notes.kind import BlockSource, Line, NewEntries, NoteKind, Question, Section
from recapper.store.notes import Note, Notes, hash_text
from recapper.text.language import label

_NEWEST = 400


class Attempts(NoteKind):
    """The ledger of failed calls. Calls that later passed are the first to give up their room."""

    name = "failures"
    note_classes = (Attempt,)

    def notes_from(self, new: NewEntries) -> Iterable[Note]:
        return quote_attempts(new.notes, [*new.earlier_steps, *new.steps], new.entries[0].position)

    def questions(self, batch: Batch, notes: Notes) -> Iterator[Question]:
        if sum(entry.opens_turn for entry in batch.entries) > 1:
            yield Question("Tried", batch.instructions("note_tried"), lambda line: [_told(line, batch)], tokens=100)

    def sections(self, source: BlockSource) -> Iterator[Section]:
        attempts = ledger(source.notes.read(Attempt, through=source.cut, newest=_NEWEST))
        open_first = sorted(enumerate(attempts), key=lambda pair: (pair[1].passed, -pair[1].position))
        lines = [Line(row, attempt.line(source.language)) for row, attempt in open_first]
        weight = source.settings.policy.failures_weight
        yield Section(label(source.language, "section_failures"), lines, weight, total=len(lines))


def _told(line: str, batch: Batch) -> Attempt:
    """Read `what was tried | what happened | #12 "quote"`."""
    fields, entry, quote = batch.citation(line)
    if not fields[0]:
        raise UnsupportedError("It must begin with what was tried.")
    batch.check(" ".join(fields))
    tried, happened = fields[0], " ".join(fields[1:]) or quote
    key = hash_text(tried, 8)
    return Attempt(
        position=entry.position, time=entry.time, key=key, command=tried, errors=(happened,), count=1, streak=1
    )
