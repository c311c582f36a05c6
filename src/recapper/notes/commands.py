"""What the program said about the notes. Commands hold on every branch, and a rebuild leaves them."""

from dataclasses import dataclass
from typing import ClassVar, Literal, TypeAlias

from recapper.store.notes import ALL, Note, Notes

Action: TypeAlias = Literal["pin", "correct", "remember", "forget", "resolve"]


@dataclass(frozen=True, kw_only=True)
class Command(Note):
    """Only `remember` has a position: the model gives it, so it belongs to the branch that the model was on."""

    RECORD_TYPE: ClassVar[str] = "command"
    SEARCH_KIND: ClassVar[str] = "fact"

    position: int = 0
    action: Action
    key: str  # of a fact, or the kind of signal that is resolved
    value: str = ""
    quote: str = ""
    after: int = 0  # the length of the log when it was given

    @property
    def searchable(self) -> str:
        return "" if self.action in ("forget", "resolve") else f"{self.key}: {self.value}"


def commands_within_reach(notes: Notes, newest: int | None = None) -> list[Command]:
    """With `newest`, that many of the program's own."""
    found = [
        *notes.read(Command, through=0 if newest else ALL, newest=newest),
        *notes.elsewhere(Command, newest=newest),
    ]
    return sorted(found, key=lambda command: command.id)
