"""What a reply says of its request: how large it was, or that it was too large."""

import json
from typing import Any, NamedTuple

from recapper.models import is_overflow, prompt_tokens

MALFORMED = (AttributeError, LookupError, TypeError)  # what reading JSON of another shape raises
RESPONSE_ENDINGS = ("response.completed", "response.incomplete")  # the last events of a reply in the Responses API
_LONGEST_LINE = 2**20  # usage and errors come in short events
_WRITTEN_BY_THE_MODEL = {"message", "reasoning", "function_call", "custom_tool_call"}  # items of the Responses API


class Feedback(NamedTuple):
    prompt_tokens: int | None = None
    overflow: bool = False


def feedback_in(status: int, body: bytes) -> Feedback:
    if status >= 400:
        return Feedback(overflow=status == 413 or is_overflow(body))
    reply = object_in(body)
    return Feedback(prompt_tokens(_usage(reply)), _overflows(reply))


class StreamWatch:
    """Reads server-sent events as they go by, in chunks that may be cut anywhere."""

    def __init__(self) -> None:
        self._line = b""
        self._usage: dict[str, Any] = {}
        self._told = Feedback()

    def news_in(self, chunk: bytes) -> Feedback | None:
        *lines, rest = (self._line + chunk).replace(b"\r", b"\n").split(b"\n")
        self._line = rest if len(rest) <= _LONGEST_LINE else b""
        before = self._told
        for line in lines:
            if line.startswith(b"data:") and (b'"usage"' in line or b'"error"' in line):
                event = object_in(line.removeprefix(b"data:"))
                self._usage |= _usage(event)
                self._told = Feedback(prompt_tokens(self._usage), self._told.overflow or _overflows(event))
        return None if self._told == before else self._told


def object_in(text: bytes | str) -> dict[str, Any]:
    """Empty, unless the text is a JSON object."""
    try:
        return _object(json.loads(text))
    except (ValueError, RecursionError):
        return {}


def is_failure(event: dict[str, Any]) -> bool:
    """Whether an event, or a plain reply, reports an error."""
    return bool(event.get("error")) or event.get("type") in ("error", "response.failed")


def _usage(reply: dict[str, Any]) -> dict[str, Any]:
    """Once the server has run tools of its own, it sums several prompts, with results that the request never held."""
    reply = _unwrapped(reply)
    usage, output = _object(reply.get("usage")), reply.get("output")
    item_types = {str(_object(item).get("type")) for item in output} if isinstance(output, list) else set()
    summed = any(_object(usage.get("server_tool_use")).values()) or not item_types <= _WRITTEN_BY_THE_MODEL
    return {} if summed else {name: count for name, count in usage.items() if count is not None}


def _overflows(reply: dict[str, Any]) -> bool:
    """Some servers put an error in a 200. Only that field is read: the model's own words prove nothing."""
    return is_overflow(str(reply if reply.get("type") == "error" else _unwrapped(reply).get("error")))


def _unwrapped(event: dict[str, Any]) -> dict[str, Any]:
    """The reply that an event carries. A plain reply is returned as it is."""
    return _object(event.get("message" if event.get("type") == "message_start" else "response")) or event


def _object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
