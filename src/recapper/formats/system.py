"""The system messages that open a history."""

from collections.abc import Sequence

from recapper.formats import format_of, read
from recapper.formats.content import join
from recapper.formats.tidy import tidy
from recapper.messages import Message


def system_messages(given: Sequence[Message], notes: str) -> list[Message]:
    """The messages to send, with the notes on the last that is a prompt.

    Plain `system` messages in a row become one, since many chat templates refuse a second.
    """
    found: list[Message] = []
    for message in map(tidy, given):
        if found and _is_plain(found[-1]) and _is_plain(message) and not read(message).blank:
            found[-1] = join(found[-1], message)
        elif not format_of(message).is_empty(message, read(message)):
            found.append(message)
    if not notes:
        return found
    if (last := max((n for n, message in enumerate(found) if message.get("content")), default=None)) is None:
        return [{"role": "system", "content": notes}, *found]
    return [*found[:last], join(found[last], {"content": notes}), *found[last + 1 :]]


def _is_plain(message: Message) -> bool:
    return message.get("role") == "system" and "type" not in message
