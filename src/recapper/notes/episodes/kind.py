"""Episodes as a kind of note. They are for search and for resuming, so they have no lines in the block."""

from collections.abc import Iterator
from typing import cast, get_args

from recapper.notes.batch import Batch, UnsupportedError
from recapper.notes.episodes.episode import Episode, Outcome, TaskEnd
from recapper.notes.kind import NoteKind, Question
from recapper.store.notes import Notes


class Episodes(NoteKind):
    """A compaction asks only where tasks ended, and how. The episodes themselves are written when they are wanted."""

    name = "task_ends"
    note_classes = (Episode, TaskEnd)

    def questions(self, batch: Batch, notes: Notes) -> Iterator[Question]:
        could_end = any(entry.author == "assistant" and not entry.parsed.calls for entry in batch.entries)
        if could_end and (batch.is_work or batch.context.settings.preset == "agent"):
            yield Question("Ended", batch.instructions("note_ended"), lambda line: [_read(line, batch)], tokens=100)


def _read(line: str, batch: Batch) -> TaskEnd:
    """Read `result | #12 "quote"`."""
    (word, *_), entry, _ = batch.citation(line)
    if word.lower() not in get_args(Outcome):
        raise UnsupportedError("It must begin with success, failure or open.")
    return TaskEnd(position=entry.position, time=entry.time, result=cast("Outcome", word.lower()))
