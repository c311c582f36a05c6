"""What the readers return."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self, TypeAlias

from pydantic import BaseModel, ConfigDict, ValidationError

from recapper.errors import InputError
from recapper.messages import Message

Record: TypeAlias = dict[str, Any]


class NotAConversationError(InputError):
    """The text is not laid out as a conversation. It may well be a plain document."""


class Schema(BaseModel):
    """The fields of a JSON record that a reader uses."""

    model_config = ConfigDict(defer_build=True, coerce_numbers_to_str=True)

    @classmethod
    def of(cls, record: Record, number: int | None = None) -> Self:
        """The record's number, counted from 1, is for the error."""
        try:
            return cls.model_validate(record)
        except ValidationError as error:
            first = error.errors()[0]
            what = "The conversation" if number is None else f"Record {number}"
            cause = "Input should be an object" if first["type"] == "model_type" else first["msg"]
            place = ".".join(map(str, first["loc"]))
            raise InputError(f"{what} is damaged, or its format has changed. {place}: {cause}.") from error


@dataclass(frozen=True, slots=True)
class Request:
    """One conversation, with the system prompt and the tools that go beside its messages."""

    messages: list[Message]
    system: str | list[Any] | None = None
    tools: list[dict[str, Any]] | None = None
    warnings: tuple[str, ...] = field(default=(), compare=False)  # what the file holds and the messages do not


@dataclass(frozen=True, slots=True)
class SavedConversation:
    """One of a file's conversations. It is read on demand, so a damaged one does not block the others."""

    read: Callable[[], Request]
    id: str = ""
    title: str = ""


def left_out(count: int, what: str) -> tuple[str, ...]:
    """A warning, unless the count is zero."""
    return (f"Left out {what}: {count:,}.",) if count else ()
