"""A list of messages in a provider's own format, which recapper takes as it is. Raw events may be among them."""

from recapper.errors import InputError
from recapper.formats.foreign import refuse_foreign
from recapper.formats.readers.saved import Record, Request
from recapper.messages import Message, is_event


def claims(records: list[Record]) -> bool:
    return not records or any("role" in record or is_event(record) for record in records)


def read(records: list[Record]) -> Request:
    messages = [_with_lower_role(record) for record in records]
    for number, message in enumerate(messages, 1):
        try:
            if "role" in message:
                refuse_foreign(message)
        except TypeError as error:
            raise InputError(f"Message {number}: {error}.") from error
    return Request(messages)


def _with_lower_role(message: Message) -> Message:
    return message | {"role": role.strip().lower()} if isinstance(role := message.get("role"), str) else message
