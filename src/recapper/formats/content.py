"""A message's content, which every format gives as a string or as a list of parts.

OpenAI and Anthropic name a part's kind under `type`. Gemini and Bedrock name it by the part's key.
"""

from collections.abc import Callable
from typing import Any

from recapper.messages import Message

Part = dict[str, Any]
TEXT_TYPES = ("text", "input_text", "output_text")
SIGNATURES = ("thoughtSignature", "thought_signature")  # Gemini's, which may be on any part
_THINKING_TYPES = ("thinking", "redacted_thinking", "reasoning", "reasoning_content")
_CUT = "…"


def content_key(message: Message) -> str:
    return "parts" if "parts" in message and "content" not in message else "content"


def parts_of(content: Any) -> list[Part]:
    if content is None or isinstance(content, str):
        return [{"type": "text", "text": content}] if content else []
    if not isinstance(content, list) or not all(isinstance(part, dict) for part in content):
        raise TypeError("content must be a string, or a list of parts that are objects")
    return content


def is_text(part: Part) -> bool:
    if "type" in part:
        return part["type"] in TEXT_TYPES
    return isinstance(part.get("text"), str) and not part.get("thought")


def is_thinking(part: Part) -> bool:
    return part.get("type") in _THINKING_TYPES or "reasoningContent" in part or bool(part.get("thought"))


def is_signed(part: Part) -> bool:
    return any(part.get(key) for key in SIGNATURES)


def text_of(content: Any) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(string(part, "text") for part in parts_of(content) if is_text(part))


def string(holder: Part, key: str) -> str:
    if not isinstance(value := holder.get(key), str):
        raise TypeError(f"{key!r} must be a string")
    return value


def text_part(text: str, beside: list[Part]) -> Part:
    """A text part of the dialect that its neighbours use."""
    kinds = [part.get("type") for part in beside]
    if kinds and not any(kinds):
        return {"text": text}
    if "output_text" in kinds or "refusal" in kinds:
        return {"type": "output_text", "text": text, "annotations": []}
    responses = any(kind in ("input_text", "input_image", "input_file", "input_video_reference") for kind in kinds)
    responses = responses or any(part.get("type") == "input_audio" and "input_audio" not in part for part in beside)
    return {"type": "input_text" if responses else "text", "text": text}


def rewrite_content(content: Any, change: Callable[[str], str], keep: Callable[[Part], bool]) -> Any:
    """The content with its text changed, and with those of its other parts that are to be kept."""
    old = text_of(content)
    new = change(old)
    if content is None or isinstance(content, str):
        return new or content
    kept = [part for part in parts_of(content) if is_text(part) or keep(part)]
    return kept if new == old else _with_text(kept, text_part(new, content))


def _with_text(parts: list[Part], new: Part) -> list[Part]:
    """The new text takes the place of the first. A later one leaves a trace if it is signed, or ends a thought."""
    found: list[Part] = []
    placed = False
    for part in parts:
        if not is_text(part):
            found.append(part)
        elif not placed or is_signed(part) or is_thinking(found[-1]):
            signature = {key: part[key] for key in SIGNATURES if key in part}
            found.append(new | signature | ({"text": _CUT} if placed else {}))
            placed = True
    return found if placed else [*found, new]


def join(first: Message, second: Message) -> Message:
    """Two messages of one role as one. Other fields come from the second, where both have them."""
    a, b = first.get(key := content_key(first)), second.get(content_key(second))
    fields = first | {name: value for name, value in second.items() if name != content_key(second)}
    if isinstance(a, str) and isinstance(b, str):
        return fields | {key: f"{a}\n\n{b}"}
    before = [text_part(a, parts_of(b))] if isinstance(a, str) and a else parts_of(a)
    after = [text_part(b, parts_of(a))] if isinstance(b, str) and b else parts_of(b)
    return fields | {key: [*before, *after]}


def without_blank_text(parts: list[Part]) -> list[Part]:
    """Only the Responses API, whose parts have other types, accepts a blank one."""
    return [part for part in parts if not (is_text(part) and part.get("type", "text") == "text" and _is_blank(part))]


def _is_blank(part: Part) -> bool:
    return not part["text"].strip()
