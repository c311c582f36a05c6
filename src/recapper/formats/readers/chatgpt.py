"""A conversation in `conversations.json`, from ChatGPT's "Export data"."""

import json
import re
from collections.abc import Iterator
from typing import Any

from recapper.formats.readers.branches import ABANDONED, live_branch
from recapper.formats.readers.builder import Builder
from recapper.formats.readers.saved import Record, Request, fields_left_out, holds_words, left_out
from recapper.formats.readers.schema import Schema
from recapper.messages import parse_or_keep

# The fields that hold words, in any of the many types of content.
_WORDS = (
    *("title", "url", "parts", "text", "result", "thoughts", "summary", "content"),
    *("user_profile", "user_instructions", "model_set_context", "entries", "snippet"),
)
_REASONING = ("thoughts", "reasoning_recap")
# The app draws links and cards in place of marks that are written between characters of private use.
_MARK = "\ue200"
_CITATION = re.compile("\ue200(?:file)?cite\ue202[^\ue200\ue201]*\ue201|[\ue203\ue204\ue206]")


class _Author(Schema):
    role: str


class _Message(Schema):
    author: _Author
    content: Record
    create_time: float | str | None = None
    recipient: str | None = None
    metadata: Record | None = None


class _Node(Schema):
    parent: str | None = None
    message: _Message | None = None


class _Conversation(Schema):
    mapping: dict[str, _Node]
    current_node: str | None = None


def claims(record: Record) -> bool:
    return "mapping" in record


def read(record: Record) -> Request:
    conversation = _Conversation.of(record)
    nodes = conversation.mapping
    branch = live_branch({key: node.parent for key, node in nodes.items()}, conversation.current_node or _newest(nodes))
    builder, unread = Builder(), list[str]()
    for key in branch:
        if message := nodes[key].message:
            _add(builder, message)
            unread += _unread(message)
    abandoned = sum(nodes[key].message is not None for key in nodes.keys() - branch)
    return Request(builder.finish(), warnings=left_out(abandoned, ABANDONED) + fields_left_out(unread))


def _unread(message: _Message) -> list[str]:
    content = message.content if message.content.keys() & _WORDS else {}  # or else it is kept whole
    others = [f"content.{key}" for key, value in content.items() if key not in _WORDS and holds_words(value)]
    return [*message.unread(), *others]


def _newest(nodes: dict[str, _Node]) -> str | None:
    """The last leaf, for a conversation that does not name its current one."""
    parents = {node.parent for node in nodes.values()}
    return next((key for key in reversed(nodes) if key not in parents), next(iter(nodes), None))


def _add(builder: Builder, message: _Message) -> None:
    role, kind, time = message.author.role, message.content.get("content_type"), message.create_time
    metadata = message.metadata or {}
    found = _words(metadata.get("search_result_groups")) if role == "tool" else ()
    text = "\n".join(filter(None, [*_words(message.content), *found, *_files(metadata)]))
    text = _as_shown(text, metadata) if role == "assistant" else text or "\n".join(_older_instructions(metadata))
    if kind in _REASONING:
        builder.think(text)
    elif role == "tool":
        builder.result(text, time, error=kind == "system_error" or _run_failed(metadata))
    elif role == "assistant" and message.recipient not in (None, "all"):
        builder.call(str(message.recipient), text, time)
    elif role == "system" or kind in ("user_editable_context", "model_editable_context"):
        builder.context(text, time)
    else:
        hidden = metadata.get("is_visually_hidden_from_conversation") and role == "user"
        builder.say(role, text, time, author="harness" if hidden else "")
    builder.say("assistant", _report(metadata), time)


def _as_shown(text: str, metadata: Record) -> str:
    """Each mark gives way to the words that the export has for it. A citation with none is removed."""
    references = metadata.get("content_references")
    for reference in references if isinstance(references, list) else ():
        match reference:
            case {"matched_text": str(mark), "alt": str(shown)} if _MARK in mark and shown:
                text = text.replace(mark, shown)
    return _CITATION.sub("", text)


def _report(metadata: Record) -> str:
    """Deep research saves its report only in the state of the card that shows it."""
    card = metadata.get("chatgpt_sdk")
    state = card.get("widget_state") if isinstance(card, dict) else None
    match parse_or_keep(state) if isinstance(state, str) else state:
        case {"report_message": {"content": content} as report}:
            own = report.get("metadata")
            return _as_shown("\n".join(_words(content)), own if isinstance(own, dict) else {})
    return ""


def _words(value: Any) -> Iterator[str]:
    """Content of an unknown type is kept as JSON. The export holds no picture or sound, so those are only named."""
    if isinstance(value, list):
        for item in value:
            yield from _words(item)
    elif not isinstance(value, dict):
        yield "" if value is None else str(value)
    elif str(kind := value.get("content_type")).endswith("_asset_pointer"):
        yield f"[{str(kind).removesuffix('_asset_pointer')}]"
    elif value.keys() & _WORDS:
        yield from _words([value[key] for key in _WORDS if key in value])
    elif value.keys() - {"content_type"}:
        yield json.dumps(value, ensure_ascii=False)


def _files(metadata: Record) -> Iterator[str]:
    if isinstance(files := metadata.get("attachments"), list):
        yield from (f"[file: {file.get('name')}]" for file in files if isinstance(file, dict))


def _older_instructions(metadata: Record) -> Iterator[str]:
    if isinstance(instructions := metadata.get("user_context_message_data"), dict):
        yield from _words(list(instructions.values()))


def _run_failed(metadata: Record) -> bool:
    run = metadata.get("aggregate_result")
    return isinstance(run, dict) and str(run.get("status")).startswith("failed")
