"""A list of messages in a provider's own format, which recapper takes as it is. Raw events may be among them."""

from recapper.errors import InputError
from recapper.formats import read as parse
from recapper.formats.readers.saved import Record, Request
from recapper.messages import Message, is_event

_NOT_WORDS = {"role", "type", "id", "name", "author", "status", "phase", "timestamp", "content", "metadata", "model"}


def claims(records: list[Record]) -> bool:
    return not records or any("role" in record or is_event(record) for record in records)


def read(records: list[Record]) -> Request:
    messages = [_with_lower_role(record) for record in records]
    for number, message in enumerate(messages, 1):
        if unread := _unread_fields(message):
            raise InputError(
                f"Message {number} has no 'content', and recapper does not read its {unread[0]!r:.40}. "
                "Put each message's words in 'content'."
            )
    return Request(messages)


def _with_lower_role(message: Message) -> Message:
    return message | {"role": role.strip().lower()} if isinstance(role := message.get("role"), str) else message


def _unread_fields(message: Message) -> list[str]:
    """Where the words may be, in a message that would otherwise pass as blank."""
    if "role" not in message or "content" in message:
        return []
    try:
        parsed = parse(message)
    except TypeError:  # whatever takes the messages says what is wrong with this one
        return []
    understood = parsed.text or parsed.calls or parsed.media or parsed.reasoning
    if understood or any(result.text for result in parsed.results):
        return []
    return [key for key, value in message.items() if value and key not in (*_NOT_WORDS, "tool_call_id")]
