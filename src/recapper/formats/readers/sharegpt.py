"""ShareGPT's turns, `{"from": "human", "value": "..."}`, with the tool calls that LLaMA-Factory adds to them."""

import json
from typing import Any

from pydantic import AliasChoices, Field

from recapper.formats.readers.builder import Builder
from recapper.formats.readers.saved import Record, Request, fields_left_out
from recapper.formats.readers.schema import Schema
from recapper.formats.readers.speakers import cast, is_label
from recapper.messages import parse_or_keep

_PAIR = ("human", "assistant")  # some data sets save each exchange as one object
_CALLS = ("function_call", "tool_call")
_RESULTS = ("observation", "tool", "function", "function_response", "tool_response")


class _Turn(Schema):
    speaker: str = Field(alias="from")
    value: str | None
    reasoning: Any = Field(None, validation_alias=AliasChoices("reasoning", "reasoning_content", "thinking"))
    tool_calls: Any = Field(None, validation_alias=AliasChoices("tool_calls", "function_call"))
    tool_call_id: str | None = None


def claims(records: list[Record]) -> bool:
    return any("from" in record and "value" in record for record in records) or _are_pairs(records)


def read(records: list[Record]) -> Request:
    if _are_pairs(records):
        records = [{"from": speaker, "value": pair[speaker]} for pair in records for speaker in _PAIR]
    turns = [_Turn.of(record, number) for number, record in enumerate(records, 1)]
    speakers = [turn.speaker.strip().lower().replace("-", "_") for turn in turns]
    roles, doubts = cast(speaker for speaker in speakers if speaker not in (*_CALLS, *_RESULTS))
    builder = Builder()
    for speaker, turn in zip(speakers, turns, strict=True):
        builder.think(_text(turn.reasoning))
        if speaker in _CALLS:
            _call(builder, turn.value)
        elif speaker in _RESULTS:
            builder.result(turn.value or "", call_id=turn.tool_call_id)
        else:
            builder.say(roles[speaker], turn.value, name=None if is_label(turn.speaker) else turn.speaker)
        _call(builder, turn.tool_calls)
    unread = fields_left_out(name for turn in turns for name in turn.unread())
    return Request(builder.finish(), warnings=doubts + unread)


def _are_pairs(records: list[Record]) -> bool:
    return bool(records) and all(record.keys() == set(_PAIR) for record in records)


def _call(builder: Builder, value: Any) -> None:
    """One call or a list of them, each bare or in OpenAI's form. Anything else stays the assistant's text."""
    parsed = parse_or_keep(value) if isinstance(value, str) else value
    for call in parsed if isinstance(parsed, list) else [parsed]:
        match call.get("function", call) if isinstance(call, dict) else call:
            case {"name": name, **rest} if rest.keys() <= {"arguments", "id", "type"}:
                builder.call(str(name), rest.get("arguments"), call_id=_text(call.get("id")))
            case _:
                builder.say("assistant", _text(call if isinstance(parsed, list) else value))


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False) if value else ""
