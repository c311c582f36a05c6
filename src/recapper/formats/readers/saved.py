"""What the readers return."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from recapper.errors import InputError
from recapper.messages import Message

Record: TypeAlias = dict[str, Any]


class NotAConversationError(InputError):
    """The text is not laid out as a conversation. It may well be a plain document."""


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
