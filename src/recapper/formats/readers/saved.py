"""What the readers return."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from recapper.errors import InputError
from recapper.messages import Message

Record: TypeAlias = dict[str, Any]

_TITLES = ("title", "name")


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


def unread_fields(record: Record, known: Collection[str]) -> tuple[str, ...]:
    """A warning that names the other fields which hold words."""
    return fields_left_out(key for key, value in record.items() if key not in (*known, *_TITLES) and holds_words(value))


def fields_left_out(names: Iterable[str]) -> tuple[str, ...]:
    """A warning that gives each name once, unless there are none."""
    listed = ", ".join(map(repr, dict.fromkeys(names)))
    return (f"Left out these fields: {listed}.",) if listed else ()


def holds_words(value: object) -> bool:
    """At any depth. An id or a model's name is a single word of ASCII, and a date has no letters."""
    waiting = [value]
    while waiting:
        match waiting.pop():
            case dict(fields):
                waiting += fields.values()
            case list(items):
                waiting += items
            case str(text) if any(map(str.isalpha, text)) and (len(text.split()) > 1 or not text.isascii()):
                return True
    return False


def left_out(count: int, what: str) -> tuple[str, ...]:
    """A warning, unless the count is zero."""
    return (f"Left out {what}: {count:,}.",) if count else ()
