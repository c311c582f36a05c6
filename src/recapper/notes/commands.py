"""What the program said about the notes. Commands hold on every branch, and a rebuild leaves them."""

from dataclasses import dataclass
from typing import ClassVar, Literal, TypeAlias

from recapper.store.notes import Note, Notes

Action: TypeAlias = Literal["pin", "correct", "remember", "forget", "resolve"]
FORGETS = 1  # the rank of those commands, so that they are found without reading the others


@dataclass(frozen=True, kw_only=True)
class Command(Note):
    """One call to `pin`, `correct`, `forget` or `resolve`, or the model's call to its tool for remembering.

    Only `remember` has a position: the model gives it, so it belongs to the branch that the model was on.
    """

    RECORD_TYPE: ClassVar[str] = "command"
    SEARCH_KIND: ClassVar[str] = "fact"

    position: int = 0
    action: Action
    key: str  # of a fact, or of what is resolved
    value: str = ""
    quote: str = ""
    fingerprints: tuple[str, ...] = ()  # of the values that are forgotten, which are not stored themselves
    after: int = 0  # the length of the log when it was given

    @property
    def lookup(self) -> str:
        return self.key

    @property
    def rank(self) -> int | None:
        return FORGETS if self.action == "forget" else None

    @property
    def searchable(self) -> str:
        return "" if self.action in ("forget", "resolve") else f"{self.key}: {self.value}"


def commands_within_reach(notes: Notes, newest: int | None = None) -> list[Command]:
    """Those of this conversation and of the user's others, in order. With `newest`, that many of the program's."""
    own = notes.read(Command, through=0, newest=newest) if newest else notes.read(Command)
    return sorted([*own, *notes.elsewhere(Command, newest=newest)], key=lambda command: command.id)
