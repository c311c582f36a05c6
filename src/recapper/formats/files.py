"""Conversations and event records as they are saved in files."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from recapper.errors import InputError
from recapper.formats.transcript import NotAConversationError, read_transcript
from recapper.messages import MAX_NESTING, Message, is_shallow

__all__ = ["NotAConversationError", "Request", "read_records", "read_request", "read_text"]

_TOO_DEEP = f"The JSON is nested more than {MAX_NESTING} levels deep. Flatten it, or store the deep part as a string."
_WRAPPING = re.compile(r"```|//|/\*|#")
# A transcript may open with a bracket too, around a time or a title.
_OPENS_AS_JSON = re.compile(
    rf"""\s*+(?:(?:{_WRAPPING.pattern}).*+\s*+)*+(?:\{{|\[\s*+(?:[\[\]{{"',]|//|/\*|\d+\s*,|\Z))"""
)
_GAP = re.compile(r"\s*")


@dataclass(frozen=True, slots=True)
class Request:
    messages: list[Message]
    system: str | list[Any] | None = None
    tools: list[dict[str, Any]] | None = None


def read_text(source: Path | BinaryIO) -> str:
    name = repr(str(source)) if isinstance(source, Path) else "The input"
    try:
        return (source.read_bytes() if isinstance(source, Path) else source.read()).decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"{name} cannot be read: {error.strerror or error}. Give a readable file.") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{name} is not UTF-8 text (line {line}). Save it again with the UTF-8 encoding.") from error


def read_records(text: str) -> list[dict[str, Any]]:
    """The objects of a JSON list, or of JSON Lines."""
    return _objects(_items(text), "Record")


def read_request(text: str) -> Request:
    """A JSON list of messages, a request body, JSON Lines, or a transcript with speaker labels."""
    if not text.strip():
        raise InputError("The input is empty. Give a JSON list of messages, or a transcript.")
    if not _OPENS_AS_JSON.match(text):
        return Request(read_transcript(text))
    items = _objects(_items(text), "Message")
    bodies = [item for item in items if "messages" in item and "role" not in item]
    if not bodies:
        return Request(_with_lower_roles(items))
    if len(items) > 1:
        raise InputError(f"The input holds {len(items)} records, with whole conversations among them. Give only one.")
    return _request(bodies[0])


def _request(body: dict[str, Any]) -> Request:
    messages, system, tools = body["messages"], body.get("system"), body.get("tools")
    if not isinstance(messages, list):
        raise InputError('"messages" must be a list of objects.')
    if not isinstance(system, str | list | None):
        raise InputError('"system" must be a string, or a list of text blocks.')
    if not isinstance(tools, list | None):
        raise InputError('"tools" must be a list of objects.')
    return Request(_with_lower_roles(_objects(messages, "Message")), system, tools and _objects(tools, "Tool"))


def _with_lower_roles(messages: list[Message]) -> list[Message]:
    return [m | {"role": m["role"].strip().lower()} if isinstance(m.get("role"), str) else m for m in messages]


def _objects(items: list[Any], noun: str) -> list[dict[str, Any]]:
    for number, item in enumerate(items, 1):
        if not isinstance(item, dict):
            raise InputError(f"{noun} {number} is not a JSON object. Write each one as {{...}}.")
    return items


def _items(text: str) -> list[Any]:
    """The items of a lone list, or else the JSON values that follow one another in the text."""
    decoder, values, position = json.JSONDecoder(), [], 0
    try:
        while (gap := _GAP.match(text, position)) and gap.end() < len(text):
            value, position = decoder.raw_decode(text, gap.end())
            values.append(value)
    except json.JSONDecodeError as error:
        raise InputError(f"Line {error.lineno}, column {error.colno} is not valid JSON: {_cause(error)}.") from error
    except RecursionError:
        raise InputError(_TOO_DEEP) from None
    except ValueError as error:
        raise InputError("The JSON holds a number with too many digits. Put it in quotes.") from error
    if not is_shallow(values):
        raise InputError(_TOO_DEEP)
    return values[0] if len(values) == 1 and isinstance(values[0], list) else values


def _cause(error: json.JSONDecodeError) -> str:
    if error.pos >= len(error.doc):
        return "the text ends too soon"
    if _WRAPPING.match(error.doc, error.pos):
        return "remove the comment or code fence"
    if error.doc[error.pos] in "]}" and error.doc[: error.pos].rstrip().endswith(","):
        return "remove the comma before it"
    return error.msg.removesuffix(" at")
