"""An object around a list of messages: a request's body, a line of fine-tuning data, or a graph's state."""

from dataclasses import replace
from typing import Any

from recapper.errors import InputError
from recapper.formats.readers import langchain, message_list, sharegpt
from recapper.formats.readers.json_text import objects
from recapper.formats.readers.saved import Record, Request, left_out, unread_fields
from recapper.formats.readers.unsupported import refusal_of_records
from recapper.messages import is_event, parse_or_keep

_LISTS = ("messages", "conversations", "conversation", "input")
_SYSTEMS = ("system", "instructions", "system_prompt")


def claims(record: Record) -> bool:
    is_message = "role" in record or "call_id" in record or is_event(record)
    return not is_message and ("messages" in record or _list_key(record) is not None)


def read(record: Record) -> Request:
    if not (key := _list_key(record)):
        raise InputError('"messages" must be a list of objects.') if claims(record) else refusal_of_records([record])
    system_key = next((each for each in _SYSTEMS if each in record), "system")
    system, tools = record.get(system_key), record.get("tools")
    if isinstance(tools, str):  # as ShareGPT has them
        tools = parse_or_keep(tools) or None
    if not isinstance(system, str | list | None):
        raise InputError('"system" must be a string, or a list of text blocks.')
    if not isinstance(tools, list | None):
        raise InputError('"tools" must be a list of objects.')
    request = read_list([*record[key], *_chosen(record.get("chosen"), record[key])])
    warnings = request.warnings + left_out(int(bool(record.get("rejected"))), "rejected replies")
    warnings += unread_fields(record, (key, system_key, "tools", "chosen", "rejected"))
    return replace(request, system=system or None, tools=tools and objects(tools, "Tool"), warnings=warnings)


def read_list(items: list[Any]) -> Request:
    """A list of messages in any of the forms that are known."""
    records = objects(items, "Message")
    for reader in (langchain, sharegpt, message_list):
        if reader.claims(records):
            request: Request = reader.read(records)
            return request
    raise refusal_of_records(records)


def _chosen(chosen: object, before: list[Any]) -> list[Any]:
    """Preference data keeps the last reply apart: as a message, as text, or in a list that may repeat the rest."""
    if isinstance(chosen, str):
        is_sharegpt = sharegpt.claims(objects(before, "Message"))
        return [{"from": "gpt", "value": chosen} if is_sharegpt else {"role": "assistant", "content": chosen}]
    if isinstance(chosen, list):
        return chosen[len(before) :] if chosen[: len(before)] == before else chosen
    return [chosen] if isinstance(chosen, dict) else []


def _list_key(record: Record) -> str | None:
    return next((key for key in _LISTS if isinstance(record.get(key), list)), None)
