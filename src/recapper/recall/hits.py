"""A record that a search found."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, TypeAlias

from recapper.formats.events import metadata_of
from recapper.messages import Entry
from recapper.notes.commands import Command
from recapper.notes.episodes.episode import Episode
from recapper.notes.facts.fact import Fact
from recapper.notes.summaries.tree import Summary
from recapper.store.index import Found
from recapper.store.log import entry_of
from recapper.store.notes import Note, note_of
from recapper.store.record_types import RecordType
from recapper.store.schema import LOG

Kind: TypeAlias = Literal["message", "event", "summary", "fact", "episode"]
RECORD_TYPES: dict[Kind, tuple[RecordType, ...]] = {
    "message": (LOG,),
    "event": (LOG,),
    "summary": ("summary",),
    "fact": ("fact", "command"),
    "episode": ("episode",),
}
_NOTES: dict[str, tuple[Kind, type[Note]]] = {
    "summary": ("summary", Summary),
    "fact": ("fact", Fact),
    "command": ("fact", Command),
    "episode": ("episode", Episode),
}


@dataclass(frozen=True)
class Hit:
    text: str
    kind: Kind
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


def hit_of(row: Found, score: float = 0.0) -> Hit:
    if row.record_type == LOG:
        entry = entry_of(row)
        kind: Kind = "message" if entry.is_message else "event"
        return Hit(entry.parsed.full_text, kind, row.name, entry.position, entry.time, entry, score)
    kind, note_type = _NOTES[row.record_type]
    note = note_of(note_type, row)
    return Hit(note.searchable, kind, row.name, note.start, note.time, note, score)
