"""A session log of Codex: `~/.codex/sessions/YEAR/MONTH/DAY/rollout-*.jsonl`.

Its `response_item` records are items of OpenAI's Responses API. Its events repeat them for the screen. The first
versions saved the items bare, with no times, below one line about the session.
"""

import re

from pydantic import PositiveInt

from recapper.errors import InputError
from recapper.formats.readers.branches import ABANDONED
from recapper.formats.readers.builder import stamp
from recapper.formats.readers.saved import Record, Request, left_out
from recapper.formats.readers.schema import Schema
from recapper.messages import Message

# Codex speaks in user turns too, most often with its context inside one element, such as <environment_context>.
_CONTEXT = re.compile(
    r"# AGENTS\.md instructions.*"
    r"|<(environment_context|user_instructions|user_action|user_shell_command|turn_aborted|subagent_notification|skill)"
    r"[ >].*</\1>"
    r"|Warning: (?:apply_patch was requested|The maximum number of unified exec|Your account was flagged) .*",
    re.DOTALL,
)
# New versions add elements, and a person may type one too, such as <bug_report>.
_ELEMENT = re.compile(r"<([a-z]+(?:_[a-z]+)+)[ >].*</\1>", re.DOTALL)
# An editor puts its open files and selection above what the person typed.
_WITH_EDITOR_CONTEXT = re.compile(r"\s*+(# .*)\n## My request(?: for Codex)?:(.*)", re.DOTALL)
_BOOKKEEPING = ("ghost_snapshot", "compaction", "compaction_summary", "context_compaction", "other")


class _Line(Schema):
    type: str
    payload: Record
    timestamp: str | float | None = None


class _Rollback(Schema):
    num_turns: PositiveInt


def claims(records: list[Record]) -> bool:
    if any(record.get("type") in ("session_meta", "response_item") and "payload" in record for record in records):
        return True
    return bool(records) and _opens_bare_log(records[0])


def read(records: list[Record]) -> Request:
    is_bare = _opens_bare_log(records[0])
    lines = [_Line.of(_wrapped(record) if is_bare else record, number) for number, record in enumerate(records, 1)]
    source = lines[0].payload.get("source")
    briefed = {"author": "agent"} if isinstance(source, dict) and "subagent" in source else {}
    typed = {str(line.payload.get("message")).strip() for line in lines if line.payload.get("type") == "user_message"}
    messages: list[Message] = []
    turns: list[int] = []  # where each of the user's turns starts
    system, undone = None, 0
    for number, line in enumerate(lines, 1):
        added: list[Message] = []
        match line.type, line.payload:
            case "session_meta", {"base_instructions": {"text": str(instructions)}}:
                system = instructions
            case ("inter_agent_communication", item) | ("response_item", {"type": "agent_message"} as item):
                added = [_from_agent(item)]
            case "response_item", item if item.get("type") not in _BOOKKEEPING:
                added = _messages(item, typed)
                if added[-1].get("role") == "user" and "author" not in added[-1]:
                    turns.append(len(messages))
                    added[-1] |= briefed
            case "compacted", {"message": str(summary)} if summary:
                added = [{"role": "user", "content": summary, "author": "harness"}]
            case "event_msg", {"type": "thread_rolled_back"} if turns:
                count = _Rollback.of(line.payload, number).num_turns
                start = turns[-count:][0]
                undone += len(messages) - start
                del messages[start:], turns[-count:]
        messages += [message | stamp(line.timestamp) for message in added]
    if not (messages or undone):
        raise InputError("This Codex log holds no messages: it has no 'response_item' records.")
    return Request(messages, system, warnings=(*left_out(undone, ABANDONED), *(() if typed else _doubts(messages))))


def _doubts(messages: list[Message]) -> tuple[str, ...]:
    prompts = (each.get("content") for each in messages if each.get("role") == "user" and "author" not in each)
    texts = (_text(part).strip() for parts in prompts if isinstance(parts, list) for part in parts)
    tags = ", ".join(dict.fromkeys(f"<{found[1]}>" for found in map(_ELEMENT.fullmatch, texts) if found))
    return (f"Read as the person's words, but the log does not show who wrote them: {tags}.",) if tags else ()


def _opens_bare_log(record: Record) -> bool:
    return record.keys() >= {"id", "timestamp", "instructions"} and not record.keys() & {"type", "input", "messages"}


def _wrapped(record: Record) -> Record:
    is_item = "type" in record or "role" in record
    return {"type": "response_item" if is_item else "state", "payload": record}


def _messages(item: Record, typed: set[str]) -> list[Message]:
    message = {key: value for key, value in item.items() if value is not None}
    match message:
        case {"role": "user", "content": [*parts]} if all(_is_context(_text(part).strip(), typed) for part in parts):
            return [message | {"author": "harness"}]
        case {"role": "user", "content": [*parts]}:
            return _apart_from_editor(message, parts)
        case {"output": {"content": str(text), **rest}}:
            return [message | {"output": text} | ({"status": "failed"} if rest.get("success") is False else {})]
    return [message]


def _is_context(text: str, typed: set[str]) -> bool:
    """Most logs repeat in an event all that the person typed."""
    return text not in typed and bool(_CONTEXT.fullmatch(text) or (typed and _ELEMENT.fullmatch(text)))


def _apart_from_editor(message: Message, parts: list[Record]) -> list[Message]:
    for number, part in enumerate(parts):
        if found := _WITH_EDITOR_CONTEXT.fullmatch(_text(part)):
            context, typed = (part | {"text": text.strip()} for text in found.groups())
            return [
                {"type": "message", "role": "user", "content": [context], "author": "pasted"},
                message | {"content": [*parts[:number], typed, *parts[number + 1 :]]},
            ]
    return [message]


def _from_agent(item: Record) -> Message:
    """Only the provider can read the parts that are encrypted."""
    content = item.get("content")
    text = "\n".join(filter(None, map(_text, content))) if isinstance(content, list) else content
    return {"role": "user", "content": f"[from {item.get('author')}]\n{text or '[encrypted]'}", "author": "agent"}


def _text(part: object) -> str:
    return str(part.get("text", "")) if isinstance(part, dict) else ""
