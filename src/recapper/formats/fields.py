"""The fields of a message other than its content."""

from collections.abc import Collection

from recapper.formats.values import as_json
from recapper.messages import Message

OURS = ("timestamp", "author")  # a program sets these for recapper, and they are never sent
_NOT_PROMPT = frozenset(
    {"role", "content", "name", "type", "id", "status", "phase", "metadata", "annotations", "clear_at"}
    | {"cache_control", "prompt_cache_breakpoint", "langchain", "at", *OURS}
)


def other_fields(message: Message, known: Collection[str] = ()) -> Message:
    """Those that recapper does not read, but that a provider may write into the prompt."""
    return {key: value for key, value in message.items() if value and key not in _NOT_PROMPT and key not in known}


def other_text(message: Message, known: Collection[str] = ()) -> str:
    """The other fields as text, to be counted."""
    return as_json(others) if (others := other_fields(message, known)) else ""


def without_our_fields(message: Message) -> Message:
    """The message as a provider is to get it. That is all the tidying it needs, unless it was read as flawed."""
    if message.keys().isdisjoint(OURS):
        return message
    return {key: value for key, value in message.items() if key not in OURS}
