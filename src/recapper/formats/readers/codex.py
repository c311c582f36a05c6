"""A session log of Codex: `~/.codex/sessions/YEAR/MONTH/DAY/rollout-*.jsonl`.

Its `response_item` records are items of OpenAI's Responses API. Its events repeat them for the screen.
"""

import re

from pydantic import PositiveInt

from recapper.formats.readers.branches import ABANDONED
from recapper.formats.readers.builder import stamp
from recapper.formats.readers.saved import Record, Request, left_out
from recapper.formats.readers.schema import Schema
from recapper.messages import Message

# Codex speaks in user turns too, with its context inside one element, such as <environment_context>.
_CONTEXT = re.compile(r"# AGENTS\.md instructions.*|<(skill|[a-z]+(?:_[a-z]+)+)[ >].*</\1>", re.DOTALL)
_BOOKKEEPING = ("ghost_snapshot", "compaction", "compaction_summary", "other")


class _Line(Schema):
    type: str
    payload: Record
    timestamp: str | float | None = None


class _Rollback(Schema):
    num_turns: PositiveInt


def claims(records: list[Record]) -> bool:
    return any(record.get("type") in ("session_meta", "response_item") and "payload" in record for record in records)


def read(records: list[Record]) -> Request:
    messages: list[Message] = []
    turns: list[int] = []  # where each of the user's turns starts
    system, undone = None, 0
    for number, record in enumerate(records, 1):
        line = _Line.of(record, number)
        match line.type, line.payload:
            case "session_meta", {"base_instructions": {"text": str(instructions)}}:
                system = instructions
            case "response_item", item if item.get("type") not in _BOOKKEEPING:
                message = _message(item)
                if message.get("role") == "user" and "author" not in message:
                    turns.append(len(messages))
                messages.append(message | stamp(line.timestamp))
            case "compacted", {"message": str(summary)} if summary:
                messages.append({"role": "user", "content": summary, "author": "harness"} | stamp(line.timestamp))
            case "event_msg", {"type": "thread_rolled_back"} if turns:
                count = _Rollback.of(line.payload, number).num_turns
                start = turns[-count:][0]
                undone += len(messages) - start
                del messages[start:], turns[-count:]
    return Request(messages, system, warnings=left_out(undone, ABANDONED))


def _message(item: Record) -> Message:
    message = {key: value for key, value in item.items() if value is not None}
    match message:
        case {"role": "user", "content": [*parts]} if all(map(_is_context, parts)):
            return message | {"author": "harness"}
        case {"output": {"content": str(text), **rest}}:
            return message | {"output": text} | ({"status": "failed"} if rest.get("success") is False else {})
    return message


def _is_context(part: object) -> bool:
    return isinstance(part, dict) and bool(_CONTEXT.fullmatch(str(part.get("text", "")).strip()))
