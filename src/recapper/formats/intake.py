"""The door for messages and events: each is checked against the limits, and copied, before anything is stored."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any, NamedTuple

from recapper.errors import InputError
from recapper.formats import langchain, read
from recapper.formats.foreign import refuse_foreign
from recapper.formats.times import parse_time
from recapper.formats.values import dumps as dumps
from recapper.formats.values import wrap_bytes
from recapper.messages import MAX_NESTING, Message, ParsedMessage, is_event

MAX_CHARACTERS = 32 * 2**20  # of one message


class Admitted(NamedTuple):
    body: Message
    parsed: ParsedMessage
    time: datetime | None


def is_many(given: object) -> bool:
    """A dict or a string can be iterated too, but is one thing."""
    return isinstance(given, Iterable) and not isinstance(given, dict | str | bytes)


def admit(given: Iterable[Any], *, events: bool = False, first: int = 1, stored: bool = False) -> list[Admitted]:
    """`stored` says that a store once took them, so they are taken again even if their format is unknown."""
    admitted = []
    for number, item in enumerate(given, first):
        try:
            body = plain(item)
            if not isinstance(body, dict):
                raise TypeError(f"it must be an object, not {type(item).__name__}")
            if not (events or stored):
                refuse_foreign(body)
            if is_event(body) != events:
                raise TypeError("it needs an 'action_type', and no 'role'" if events else "it has no 'role'")
            stamp = body.get("timestamp")
            admitted.append(Admitted(body, read(body), None if stamp in (None, "") else parse_time(stamp)))
        except (TypeError, InputError) as error:
            place = f"{'Event' if events else 'Message'} {number}"
            raise InputError(f"{place}: {str(error).rstrip('.')}.") from error
    return admitted


def plain(value: Any) -> Any:
    """A deep copy made of JSON's types alone. An SDK's object becomes the dict that it would be sent as."""
    left = MAX_CHARACTERS

    def copy(value: Any, depth: int) -> Any:
        nonlocal left
        left -= len(value) if isinstance(value, str | bytes | bytearray) else 1
        if left < 0:
            raise InputError(f"it is larger than the limit of {MAX_CHARACTERS:,} characters")
        if depth > MAX_NESTING:
            raise InputError(f"it is nested deeper than the limit of {MAX_NESTING} levels")
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, dict):
            return {copy(str(key), depth): copy(item, depth + 1) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [copy(item, depth + 1) for item in value]
        if isinstance(value, datetime):
            return value.isoformat()
        if isinstance(value, bytes | bytearray):
            return wrap_bytes(value)
        if hasattr(value, "model_dump"):
            return copy(_dumped(value), depth + 1)
        raise InputError(f"it holds a {type(value).__name__}, which JSON cannot carry")

    return copy(value, 0)


def _dumped(model: Any) -> Any:
    if langchain.owns(model):
        return langchain.dumped(model)
    if any(base.__module__.partition(".")[0] in ("openai", "anthropic") for base in type(model).__mro__):
        private = getattr(model, "__api_exclude__", None)  # what the SDK added for the program, such as parsed output
        return model.model_dump(mode="json", by_alias=True, exclude_unset=True, exclude=private, warnings=False)
    return model.model_dump(mode="json", exclude_none=True)
