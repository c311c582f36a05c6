"""Taking out of one message what a strict provider refuses. A message with nothing wrong is returned as it is."""

from typing import Any

from recapper.formats.content import is_text
from recapper.messages import Message


def tidy(message: Message) -> Message:
    if "timestamp" in message or "author" in message or message.get("tool_calls") == []:
        message = {
            k: v for k, v in message.items() if k not in ("timestamp", "author") and (k, v) != ("tool_calls", [])
        }
    content = message.get("content")
    if content is None and message.get("role") == "tool":
        return {**message, "content": ""}
    if not isinstance(content, list) or "role" not in message:
        return message
    parts = sorted(_without_blanks(content), key=lambda part: part.get("type") != "tool_result")
    return message if parts == content else {**message, "content": parts or ""}


def unmarked(value: Any) -> Any:
    """Without cache markers: programs move them on each call, and a stale one counts towards the limit of four."""
    if isinstance(value, dict):
        return {k: unmarked(v) if k == "content" else v for k, v in value.items() if k != "cache_control"}
    return list(map(unmarked, value)) if isinstance(value, list) else value


def _without_blanks(parts: list[Any]) -> list[Any]:
    return [
        {**part, "content": _without_blanks(part["content"])}
        if part.get("type") == "tool_result" and isinstance(part.get("content"), list)
        else part
        for part in parts
        if not is_text(part) or part["text"].strip()
    ]
