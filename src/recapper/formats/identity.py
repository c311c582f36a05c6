"""When a message that is sent again is the same message."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from typing import Any

from recapper.formats import thinks, without_thinking
from recapper.formats.content import is_text
from recapper.formats.fields import OURS
from recapper.formats.marks import unmarked
from recapper.messages import Message
from recapper.text.markup import detach

_CONTENT = ("content", "output", "parts")


def same(logged: Message, sent: Message) -> bool:
    """Programs move cache marks and respell content, and a context attaches notes and strips thinking."""
    if logged == sent:
        return True
    before, after = logged.get("content"), sent.get("content")
    if isinstance(before, str) and isinstance(after, str) and detach(before) != detach(after):
        return False
    return _essence(logged if thinks(sent) else without_thinking(logged)) == _essence(sent)


def fingerprint(message: Message) -> str:
    return json.dumps(_essence(without_thinking(message)), sort_keys=True)


def prefix_hashes(messages: Iterable[Message]) -> Iterator[str]:
    """A digest of each prefix of the list, shortest first."""
    state = hashlib.blake2b(digest_size=16)
    for message in messages:
        state.update(fingerprint(message).encode())
        yield state.hexdigest()


def without_notes(message: Message) -> Message:
    """The message without the notes that a context attached to it."""
    return {key: _detached(value) if key in _CONTENT else value for key, value in message.items()}


def _detached(content: Any) -> Any:
    if isinstance(content, str):
        return detach(content)
    if not isinstance(content, list):
        return content
    parts = [{**p, "text": detach(p["text"])} if _has_notes(p) else _detached_result(p) for p in content]
    return [new for old, new in zip(content, parts, strict=True) if not _has_notes(old) or new["text"]]


def _detached_result(part: Any) -> Any:
    match part:
        case {"type": "tool_result"}:
            return without_notes(part)
        case {"toolResult": dict(result)}:
            return {**part, "toolResult": without_notes(result)}
    return part


def _has_notes(part: Any) -> bool:
    return isinstance(part, dict) and isinstance(text := part.get("text"), str) and detach(text) != text


def _essence(message: Message) -> Message:
    bare = _bare(unmarked(without_notes(message)))
    return {key: value for key, value in bare.items() if key not in OURS and value not in ("", [])}


def _bare(holder: Any) -> Any:
    """A message or a part without its null fields, and with a lone text part as a string."""
    if not isinstance(holder, dict):
        return holder
    bare = {key: value for key, value in holder.items() if value is not None}
    for key in (*_CONTENT, "tool_calls"):
        if isinstance(bare.get(key), list):
            bare[key] = parts = list(map(_bare, bare[key]))
            if len(parts) == 1 and isinstance(parts[0], dict) and is_text(parts[0]) and len(parts[0]) == 2:
                bare[key] = parts[0].get("text") if "type" in parts[0] else parts
    return bare
