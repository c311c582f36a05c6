"""What a message format has to provide."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from recapper.formats.content import Part
from recapper.messages import Call, Message, ParsedMessage, Result


@dataclass(frozen=True)
class Edit:
    """New text for each kind of piece in a message. Signed reasoning is never offered for editing."""

    text: Callable[[str], str] = lambda text: text
    arguments: Callable[[Call], str] = lambda call: call.arguments
    result: Callable[[Result], str] = lambda result: result.text
    media: bool = True


class Format(Protocol):
    """A module that reads and writes one provider's messages. None of it changes the message that it is given."""

    def claims(self, message: Message) -> bool:
        """Whether the message has a shape that only this format uses."""

    def read(self, message: Message) -> ParsedMessage:
        """Raises TypeError, saying what is wrong, for a malformed message."""

    def rewrite(self, message: Message, edit: Edit) -> Message: ...

    def split(self, message: Message) -> tuple[list[Part], Message | None]:
        """The results of a tool message, in the order read, and whatever else it holds."""

    def result(self, call_message: Message, result: Result) -> Part:
        """A result that answers one of the message's calls."""

    def carry(self, results: list[Part]) -> list[Message]:
        """The messages that deliver these results."""
