"""How far each kind of note has been written, and storing notes when another worker may be doing the same work."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from recapper.store.notes import Note, Notes


@dataclass(frozen=True, kw_only=True)
class Progress(Note):
    """The work of this name is done as far as `position`."""

    RECORD_TYPE: ClassVar[str] = "progress"

    name: str

    @property
    def lookup(self) -> str:
        return self.name


def covered(notes: Notes, name: str) -> int:
    last = notes.furthest(Progress, name)
    return last.position if last else 0


def advance(notes: Notes, name: str, start: int, through: int, written: Sequence[Note]) -> bool:
    """Keep what was written from `start` on, unless another worker got there first."""
    if covered(notes, name) != start - 1 or not notes.sees(through):
        return False
    notes.write([*written, Progress(name=name, position=through)])
    return True


def supersede(notes: Notes, old: Note, new: Note) -> None:
    """Put a better note in the place of another, unless another worker got there first."""
    if notes.read(type(old), through=old.position, newest=1) == [old]:
        notes.discard([old])
        notes.write([new])
