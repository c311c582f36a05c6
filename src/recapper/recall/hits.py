"""A record that a search found."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, TypeAlias

from recapper.formats.events import metadata_of
from recapper.messages import Entry
from recapper.notes.episodes.episode import Episode
from recapper.store.entries import Found, entry_of
from recapper.store.notes import Note, note_of
from recapper.store.schema import LOG

NoteClasses: TypeAlias = Mapping[str, type[Note]]  # by record type


@dataclass(frozen=True)
class Hit:
    """An original or a note that a search found."""

    text: str
    kind: str  # "message", "event", or the `SEARCH_KIND` of a note
    conversation: str
    position: int
    time: datetime | None
    record: Entry | Note = field(repr=False)
    score: float = 0.0

    @property
    def source(self) -> str:
        """The handle of the original, or of a note's first."""
        return f"{self.conversation}#{self.position}"

    @property
    def metadata(self) -> dict[str, Any]:
        if isinstance(self.record, Entry):
            return metadata_of(self.record.body)
        return self.record.metadata if isinstance(self.record, Episode) else {}

    @property
    def speaker(self) -> str | None:
        return (self.record.parsed.name or self.record.parsed.role) if isinstance(self.record, Entry) else None


def record_types_by_kind(classes: NoteClasses) -> dict[str, list[str]]:
    """For each kind of hit, the types of record that are searched for it."""
    found: dict[str, list[str]] = {"message": [LOG], "event": [LOG]}
    for record_type, note_class in classes.items():
        if note_class.SEARCH_KIND and record_type == note_class.RECORD_TYPE:
            found.setdefault(note_class.SEARCH_KIND, []).append(record_type)
    return found


def hit_of(row: Found, classes: NoteClasses, score: float = 0.0) -> Hit:
    if row.record_type == LOG:
        return hit_of_entry(entry_of(row), row.name, score)
    note = note_of(classes[row.record_type], row)
    return Hit(note.searchable, note.SEARCH_KIND, row.name, note.start, note.time, note, score)


def hit_of_entry(entry: Entry, conversation: str, score: float = 0.0) -> Hit:
    kind = "message" if entry.is_message else "event"
    return Hit(entry.parsed.full_text, kind, conversation, entry.position, entry.time, entry, score)
