"""Conversations and event records as they are saved in files. A file's kind is known by its content."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import BinaryIO

from recapper.errors import InputError
from recapper.formats.readers import (
    body,
    chat_log,
    chatgpt,
    claude_ai,
    claude_code,
    codex,
    examples,
    json_text,
    preferences,
    qq,
    table,
    transcript,
    whatsapp,
)
from recapper.formats.readers.json_text import Progress
from recapper.formats.readers.saved import NotAConversationError, Record, Request, SavedConversation, left_out
from recapper.formats.readers.unsupported import refusal_of_text
from recapper.formats.times import DateOrder

__all__ = [
    "NotAConversationError",
    "Request",
    "SavedConversation",
    "read_conversations",
    "read_records",
    "read_request",
    "read_text",
]

_SESSION_LOGS = (claude_code, codex)  # the whole file is one conversation
_ONE_PER_RECORD = (chatgpt, claude_ai, body, examples, preferences)
_ZIP = b"PK\x03\x04"
_IN_ONE_FENCE = re.compile(r"(\s*+)```[\w+-]*+([\r\n](?:[^`]++|`(?!``))*+)```\s*+")


def read_text(source: Path | BinaryIO) -> str:
    name = repr(str(source)) if isinstance(source, Path) else "The input"
    try:
        data = source.read_bytes() if isinstance(source, Path) else source.read()
        if data.startswith(_ZIP):
            raise InputError(
                f"{name} is a zip archive or an Office file. Unpack an export and give the conversations.json or "
                "the chat's .txt in it, or save a sheet as CSV."
            )
        return data.decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"{name} cannot be read: {error.strerror or error}. Give a readable file.") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{name} is not UTF-8 text (line {line}). Save it again with the UTF-8 encoding.") from error


def read_records(text: str) -> list[Record]:
    """The objects of a JSON list, or of JSON Lines."""
    return json_text.objects(json_text.items_of(text), "Record")


def read_request(text: str) -> Request:
    """The conversation in a file that holds one."""
    found = read_conversations(text)
    if len(found) > 1:
        raise InputError(f"The input holds {len(found):,} conversations. Give only one, or use read_conversations.")
    return found[0].read()


def read_conversations(
    text: str, date_order: DateOrder | None = None, on_progress: Progress = lambda done, total: None
) -> list[SavedConversation]:
    """Every conversation in a file, in its order. `date_order` says how to read dates such as 01/02/2024."""
    text = text.lstrip("\ufeff").replace("\n\ufeff", "\n")  # files that were joined keep a byte-order mark each
    if not text.strip():
        raise InputError("The input is empty. Give a JSON list of messages, or a transcript.")
    if json_text.claims(text):
        return _in_json(text, on_progress)
    if fenced := _IN_ONE_FENCE.fullmatch(text):  # as when it is copied from a Markdown page
        text = fenced[1] + fenced[2]
    if qq.claims(text):
        return qq.read(text, date_order)
    if table.claims(text):
        return table.read(text, date_order)
    reader = next((each.read for each in (whatsapp, chat_log) if each.claims(text)), transcript.read)
    try:
        request = reader(text, date_order)
    except NotAConversationError as error:
        raise table.refusal(text) or refusal_of_text(text, error) from error
    return [SavedConversation(lambda: request)]


def _damaged_log(text: str) -> Request | None:
    """A log ends in half a line while it is being written, and keeps one after a crash."""
    records, damaged = json_text.whole_lines(text)
    log = next((log for log in _SESSION_LOGS if log.claims(records)), None)
    if log is None or damaged > len(records):
        return None
    request: Request = log.read(records)
    return replace(request, warnings=(*left_out(damaged, "lines that are not valid JSON"), *request.warnings))


def _in_json(text: str, on_progress: Progress) -> list[SavedConversation]:
    try:
        items = json_text.items_of(text, on_progress)
    except InputError:
        if (request := _damaged_log(text)) is None:
            raise
        return [SavedConversation(lambda: request)]
    if items and all(isinstance(item, list) for item in items):
        return [SavedConversation(partial(body.read_list, item)) for item in items]
    records = json_text.objects(items, "Message")
    for log in _SESSION_LOGS:
        if log.claims(records):
            return [SavedConversation(partial(log.read, records))]
    if any(reader.claims(record) for record in records for reader in _ONE_PER_RECORD):
        return list(_one_per_record(records))
    return [SavedConversation(partial(body.read_list, records))]


def _one_per_record(records: list[Record]) -> Iterator[SavedConversation]:
    for record in records:
        read = next((reader.read for reader in _ONE_PER_RECORD if reader.claims(record)), body.read)
        given_id, title = _first(record, "conversation_id", "id", "uuid"), _first(record, "title", "name")
        yield SavedConversation(partial(read, record), given_id, title)


def _first(record: Record, *keys: str) -> str:
    return next((str(record[key]) for key in keys if isinstance(record.get(key), str | int)), "")
