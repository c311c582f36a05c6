"""LangChain's messages, as `messages_to_dict`, `dumpd` and `model_dump` write them."""

from typing import Any

from recapper.errors import InputError
from recapper.formats.readers.builder import Builder
from recapper.formats.readers.saved import Record, Request, fields_left_out
from recapper.formats.readers.schema import Schema
from recapper.formats.readers.speakers import cast, is_label

_ROLES = {"human": "user", "ai": "assistant", "system": "system", "tool": "tool", "function": "tool", "chat": None}
_CHAT_ROLES = {"developer": "system", "tool": "tool", "function": "tool"}
_CALLS = ("tool_use", "tool_call", "function_call")  # blocks that repeat `tool_calls`
_REASONING = ("thinking", "reasoning", "redacted_thinking")
_THOUGHTS = ("thinking", "reasoning", "summary", "content", "text")  # the fields of reasoning that hold its words


class _Call(Schema):
    name: str | None = None
    args: Any = None
    id: str | None = None


class _Function(Schema):
    name: str
    arguments: Any = None


class _RawCall(Schema):
    function: _Function
    id: str | None = None


class _Audio(Schema):
    transcript: str | None = None


class _Extras(Schema):
    tool_calls: list[_RawCall] | None = None
    function_call: _Function | None = None
    reasoning_content: str | None = None
    reasoning: Any = None
    audio: _Audio | None = None
    refusal: str | None = None
    lc_source: str | None = None  # the middleware that wrote it, as for a summary


class _Message(Schema):
    content: str | list[str | Record]
    name: str | None = None
    role: str | None = None
    tool_calls: list[_Call] | None = None
    invalid_tool_calls: list[_Call] | None = None
    tool_call_id: str | None = None
    status: str | None = None
    additional_kwargs: _Extras | None = None


def claims(records: list[Record]) -> bool:
    kinds = (_unwrapped(record) for record in records if "role" not in record)
    return any(kind in _ROLES and "content" in fields for kind, fields in kinds)


def read(records: list[Record]) -> Request:
    messages: list[tuple[str, _Message]] = []
    for number, (kind, fields) in enumerate(map(_unwrapped, records), 1):
        if kind not in _ROLES:
            raise InputError(f"Message {number} has the type {kind!r:.40}, unlike the LangChain messages beside it.")
        message = _Message.of(fields, number)
        speaker = _ROLES[kind] or message.role or "user"  # a ChatMessage names any role that it likes
        messages.append((_CHAT_ROLES.get(speaker, speaker), message))
    roles, doubts = cast(speaker for speaker, _ in messages if speaker != "tool")
    builder = Builder()
    for speaker, message in messages:
        _add(builder, roles.get(speaker, "tool"), message.name or (None if is_label(speaker) else speaker), message)
    unread = fields_left_out(name for _, message in messages for name in message.unread())
    return Request(builder.finish(), warnings=doubts + unread)


def _unwrapped(record: Record) -> tuple[str, Record]:
    """The type, as 'ai' for AIMessage and its chunks, and the fields."""
    match record:
        case {"lc": _, "id": [*_, kind], "kwargs": dict(fields)} | {"type": kind, "data": dict(fields)}:
            pass
        case _:
            kind, fields = record.get("type"), record
    return str(kind).lower().removesuffix("chunk").removesuffix("message"), fields


def _add(builder: Builder, role: str, name: str | None, message: _Message) -> None:
    extras = message.additional_kwargs or _Extras()
    calls = [*(message.tool_calls or ()), *(message.invalid_tool_calls or ())] or _raw_calls(extras)
    for thought in dict.fromkeys([extras.reasoning_content or "", _thought(extras.reasoning)]):
        builder.think(thought)
    content = message.content if isinstance(message.content, str) else _parts(builder, message.content, bool(calls))
    if role == "tool":
        builder.result(content, call_id=message.tool_call_id, error=message.status == "error")
    else:
        spoken = extras.audio and extras.audio.transcript
        for said in [content, *(words for words in (extras.refusal, spoken) if words != content)]:
            builder.say(role, said, name=name, author="harness" if extras.lc_source else "")
    for call in calls:
        builder.call(call.name or "tool", call.args, call_id=call.id)


def _raw_calls(extras: _Extras) -> list[_Call]:
    """Older versions keep calls only in the provider's own form."""
    raw = extras.tool_calls or ([_RawCall(function=extras.function_call)] if extras.function_call else [])
    return [_Call(name=call.function.name, args=call.function.arguments, id=call.id) for call in raw]


def _parts(builder: Builder, blocks: list[str | Record], has_calls: bool) -> list[Record]:
    parts = []
    for block in blocks:
        if isinstance(block, str):
            parts.append({"type": "text", "text": block})
        elif block.get("type") in _REASONING:
            builder.think(_thought(block))
        elif not (has_calls and block.get("type") in _CALLS):
            parts.append(block)
    return parts


def _thought(value: Any) -> str:
    if isinstance(value, dict):
        value = [value.get(key) for key in _THOUGHTS]
    return "\n".join(filter(None, map(_thought, value))) if isinstance(value, list) else str(value or "")
