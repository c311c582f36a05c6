"""The notes on a ticket as a whole."""

from dataclasses import dataclass
from typing import ClassVar, Literal, TypeAlias

from recapper.store.notes import Note

Part: TypeAlias = Literal["demand", "outcome"]


@dataclass(frozen=True, kw_only=True)
class Gist(Note):
    """A model's line on what the customer wants, or on what has happened, as far as `position`. It cites `start`."""

    RECORD_TYPE: ClassVar[str] = "gist"

    part: Part
    text: str

    @property
    def lookup(self) -> str:
        return self.part


@dataclass(frozen=True, kw_only=True)
class TicketOutcome(Note):
    """How a ticket stood when it was closed. With no model, its text quotes the request and the last exchange."""

    RECORD_TYPE: ClassVar[str] = "ticket_outcome"

    text: str
    writer: Literal["model", "quoting"] = "quoting"
