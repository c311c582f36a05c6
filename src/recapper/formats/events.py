"""Raw events: JSON records of `action_type`, `timestamp` and `payload`, which are logged but never sent."""

import json
import re
from collections.abc import Iterator
from typing import Any

from recapper.messages import Call, Message, ParsedMessage, Result, Role

USER_INPUT, MODEL_START, MODEL_OUTPUT = "USER_INPUT", "MODEL_START", "MODEL_OUTPUT"
TOOL_CALL, TOOL_RESULT, TOOL_ERROR = "TOOL_CALL", "TOOL_RESULT", "TOOL_ERROR"
SYSTEM_PROMPT, SYSTEM_ERROR, TIMEOUT, TASK_END = "SYSTEM_PROMPT", "SYSTEM_ERROR", "TIMEOUT", "TASK_END"
FAILURES = (TOOL_ERROR, SYSTEM_ERROR, TIMEOUT)

_SPEAKERS: dict[str, Role] = {USER_INPUT: "user", MODEL_OUTPUT: "assistant"}
# The names that programs commonly give to each part of a payload.
_TEXT = ("text", "content", "message", "output", "result", "error")
_ID = ("call_id", "tool_call_id", "id")
_TOOL = ("tool", "name", "tool_name")
_ARGUMENTS = ("arguments", "args", "input", "parameters", "params")


def action_of(record: Message) -> str:
    if not isinstance(action := record["action_type"], str) or not action.strip():
        raise TypeError("'action_type' must be a name such as USER_INPUT, TOOL_CALL or SYSTEM_ERROR")
    return re.sub(r"[\s-]+", "_", action.strip()).upper()


def read(record: Message) -> ParsedMessage:
    action, payload = action_of(record), record.get("payload")
    fields = payload if isinstance(payload, dict) else {"text": payload}
    call_id = _text(_first(fields, _ID))
    if action == TOOL_CALL:
        rest = {key: value for key, value in fields.items() if key not in (*_ID, *_TOOL)}
        call = Call(call_id, _text(_first(fields, _TOOL)) or "tool", _text(_first(fields, _ARGUMENTS) or rest))
        return ParsedMessage("assistant", calls=(call,))
    rest = {key: value for key, value in fields.items() if key not in (*_ID, *_TOOL, "metadata", "is_error")}
    text = _text(_first(rest, _TEXT) if len(rest) == 1 and rest.keys() <= {*_TEXT} else rest)
    if action == TOOL_RESULT or action in FAILURES:
        failed = action in FAILURES or fields.get("is_error") is True or bool(fields.get("error"))
        return ParsedMessage("tool", results=(Result(call_id, text or (action if failed else ""), failed),))
    if action in _SPEAKERS:
        return ParsedMessage(_SPEAKERS[action], _text(_first(fields, _TEXT)) or text)
    return ParsedMessage("assistant", "" if action == MODEL_START else text, name=action)


def of_message(parsed: ParsedMessage, timestamp: str | None) -> Iterator[Message]:
    """The records that say what a message says."""

    def record(action: str, **payload: Any) -> Message:
        return {"action_type": action, "timestamp": timestamp, "payload": payload}

    for result in parsed.results:
        yield record(TOOL_ERROR if result.error else TOOL_RESULT, call_id=result.id, output=result.text)
    if parsed.text:
        action = {"assistant": MODEL_OUTPUT, "system": SYSTEM_PROMPT}.get(parsed.role, USER_INPUT)
        yield record(action, text=parsed.text)
    for call in parsed.calls:
        yield record(TOOL_CALL, call_id=call.id, tool=call.name, arguments=call.data)


def metadata_of(body: Message) -> dict[str, Any]:
    """What the program put under `metadata`, in a message, a record or a record's payload."""
    holders = (body.get("payload"), body)
    given = (holder.get("metadata") for holder in holders if isinstance(holder, dict))
    return {key: value for each in given if isinstance(each, dict) for key, value in each.items()}


def _first(fields: dict[str, Any], names: tuple[str, ...]) -> Any:
    return next((fields[name] for name in names if fields.get(name) is not None), None)


def _text(value: Any) -> str:
    if value is None or value == {}:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
