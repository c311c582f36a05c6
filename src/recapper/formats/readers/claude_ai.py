"""A conversation in `conversations.json`, from Claude.ai's "Export data"."""

import json
import re
from typing import Any, Literal

from recapper.formats.readers.branches import ABANDONED, live_branch
from recapper.formats.readers.builder import Builder
from recapper.formats.readers.saved import Record, Request, fields_left_out, left_out
from recapper.formats.readers.schema import Schema

# What `text` has in place of a block that is not text.
_STAND_IN = re.compile(r"(?:```\s*)?This block is not supported on your current device yet\.(?:\s*```)?")
_WORD = re.compile(r"\w+")


class _File(Schema):
    file_name: str | None = None
    extracted_content: str | None = None


class _Message(Schema):
    sender: Literal["human", "assistant"]
    uuid: str | None = None
    parent_message_uuid: str | None = None
    created_at: str | float | None = None
    text: str | None = None
    content: list[Record] | None = None
    attachments: list[_File] | None = None
    files: list[_File] | None = None
    files_v2: list[_File] | None = None


class _Conversation(Schema):
    chat_messages: list[_Message]
    current_leaf_message_uuid: str | None = None


def claims(record: Record) -> bool:
    return "chat_messages" in record


def read(record: Record) -> Request:
    conversation = _Conversation.of(record)
    builder, live = Builder(), _live(conversation)
    for message in live:
        _add(builder, message)
    unread = fields_left_out(name for message in live for name in _unread(message))
    return Request(builder.finish(), warnings=left_out(len(conversation.chat_messages) - len(live), ABANDONED) + unread)


def _live(conversation: _Conversation) -> list[_Message]:
    """Older exports name no parents, so their branches cannot be told apart."""
    messages = conversation.chat_messages
    by_id = {message.uuid: message for message in messages if message.uuid}
    if len(by_id) < len(messages) or not any(message.parent_message_uuid in by_id for message in messages):
        return messages
    root = messages[0].parent_message_uuid  # an id that no message has
    parents, previous = dict[str, str | None](), None
    for key, message in by_id.items():
        parent = message.parent_message_uuid
        parents[key] = None if parent == root else parent if parent in by_id else previous  # exports omit some
        previous = key
    return [by_id[key] for key in live_branch(parents, conversation.current_leaf_message_uuid or messages[-1].uuid)]


def _add(builder: Builder, message: _Message) -> None:
    role, time = "user" if message.sender == "human" else "assistant", message.created_at
    files = {file.file_name: "" for file in [*(message.files or ()), *(message.files_v2 or ())]}
    for attachment in message.attachments or ():
        files.pop(attachment.file_name, None)
        builder.say(role, _file(attachment.file_name, attachment.extracted_content), time, author="pasted")
    builder.say(role, "\n".join(map(_file, files)), time, author="pasted")
    for block in _blocks(message):
        match block.get("type"):
            case "thinking":
                builder.think(str(block.get("thinking") or ""))
            case "tool_use":
                builder.call(str(block.get("name")), block.get("input"), time, _id(block, "id"))
            case "tool_result":
                failed = block.get("is_error") is True
                builder.result(_text(block.get("content")), time, _id(block, "tool_use_id"), error=failed)
            case "injected_prompt_block":  # such as the date, or what the app remembers
                builder.say("user", _text(block.get("prompt")), time, author="harness")
            case "flag":
                builder.say("user", _text(block), time, author="harness")
            case "token_budget":
                pass
            case _:
                builder.say(role, _text(block), time)


def _blocks(message: _Message) -> list[Record]:
    """`text` repeats the blocks, but some messages have their words only there."""
    blocks = message.content or []
    if any(block.get("text") for block in blocks):
        return blocks
    return [*blocks, {"type": "text", "text": _plain_text(message)}]


def _plain_text(message: _Message) -> str:
    """`text` without what it has for the reasoning and the tool calls."""
    text = message.text or ""
    for block in message.content or ():
        text = text.removeprefix(str(block.get("thinking") or "")).strip()
    return _STAND_IN.sub("\n", text).strip()


def _unread(message: _Message) -> list[str]:
    """`text` is among them where it has words that no block has."""
    kept = "".join(map(_text, _blocks(message)))
    others = set(_WORD.findall(_plain_text(message))) - set(_WORD.findall(kept))
    return [*message.unread(), *(["text"] if any(word not in kept for word in others) else [])]


def _file(name: str | None, content: str | None = None) -> str:
    return f"[file: {name or 'pasted text'}]\n{content or ''}".rstrip()


def _id(block: Record, key: str) -> str | None:
    return value if isinstance(value := block.get(key), str) else None


def _text(value: Any) -> str:
    """A block of an unknown type is kept as JSON."""
    if isinstance(value, list):
        return "\n".join(map(_text, value))
    if isinstance(value, dict) and ("text" in value or value.get("type") == "text"):
        return "\n".join(str(value[key]) for key in ("title", "url", "text") if value.get(key))
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False) if value else ""
