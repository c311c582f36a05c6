"""ShareGPT's turns, `{"from": "human", "value": "..."}`, with the tool calls that LLaMA-Factory adds to them."""

from pydantic import Field

from recapper.formats.readers.builder import Builder
from recapper.formats.readers.saved import Record, Request
from recapper.formats.readers.schema import Schema
from recapper.formats.readers.speakers import cast, is_label
from recapper.messages import parse_or_keep

_PAIR = ("human", "assistant")  # some data sets save each exchange as one object
_CALLS = ("function_call", "tool_call")
_RESULTS = ("observation", "tool", "function", "function_response", "tool_response")


class _Turn(Schema):
    speaker: str = Field(alias="from")
    value: str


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
        if speaker in _CALLS:
            _call(builder, turn.value)
        elif speaker in _RESULTS:
            builder.result(turn.value)
        else:
            builder.say(roles[speaker], turn.value, name=None if is_label(turn.speaker) else turn.speaker)
    return Request(builder.finish(), warnings=doubts)


def _are_pairs(records: list[Record]) -> bool:
    return bool(records) and all(record.keys() == set(_PAIR) for record in records)


def _call(builder: Builder, value: str) -> None:
    """One call or a list of them. What does not parse as either stays the assistant's text."""
    parsed = parse_or_keep(value)
    calls = parsed if isinstance(parsed, list) else [parsed]
    if all(isinstance(call, dict) and "name" in call and call.keys() <= {"name", "arguments"} for call in calls):
        for call in calls:
            builder.call(str(call["name"]), call.get("arguments"))
    else:
        builder.say("assistant", value)
