"""Fine-tuning records that rank two replies to one prompt. `body` reads those that have a list of `messages`."""

from dataclasses import replace

from recapper.errors import InputError
from recapper.formats.readers import body, examples
from recapper.formats.readers.saved import Record, Request

_RANKED = ("chosen", "rejected")
_OTHER_NAMES = {"preferred_output": "chosen", "non_preferred_output": "rejected", "question": "prompt"}


def claims(record: Record) -> bool:
    return "role" not in record and _renamed(record).keys() >= set(_RANKED)


def read(record: Record) -> Request:
    record = _renamed(record)
    if not isinstance(record["chosen"], str | list | dict):
        raise InputError('"chosen" must be the reply: its text, a message, or a list of messages.')
    match record:
        case {"input": dict(given), **rest}:
            return body.read(rest | given)
        case {"prompt": list(messages), **rest}:
            return body.read(rest | {"messages": messages})
        case {"chosen": list(chosen)} if _is_whole(chosen, record.get("prompt", record.get("instruction"))):
            return body.read(record | {"messages": [], "prompt" if "prompt" in record else "instruction": ""})
        case {"prompt": _} | {"instruction": _}:
            ranked = {key: record.pop(key) for key in _RANKED}
            asked = examples.read(record | {"output": ""})
            request = body.read(ranked | {"messages": asked.messages, "system": asked.system})
            return replace(request, warnings=request.warnings + asked.warnings)
    raise InputError('The record ranks two replies, and has no "prompt". Add one, or give "chosen" as its messages.')


def _renamed(record: Record) -> Record:
    """A field keeps its name where the record has the usual one too."""
    names = {other: usual for other, usual in _OTHER_NAMES.items() if usual not in record}
    return {names.get(key, key): value for key, value in record.items()}


def _is_whole(chosen: list[object], prompt: object) -> bool:
    """Whether the chosen messages hold the prompt too."""
    return not prompt or any(isinstance(message, dict) and prompt in message.values() for message in chosen[:-1])
