"""A message's `content`, which every format gives as a string or as a list of parts."""

from collections.abc import Callable
from typing import Any

from recapper.formats.media import media_tokens
from recapper.messages import Message

Part = dict[str, Any]
TEXT_TYPES = ("text", "input_text", "output_text")


def parts_of(content: Any) -> list[Part]:
    if content is None or isinstance(content, str):
        return [{"type": "text", "text": content}] if content else []
    if not isinstance(content, list) or not all(isinstance(part, dict) for part in content):
        raise TypeError("content must be a string, or a list of parts that are objects")
    return content


def is_text(part: Part) -> bool:
    return part.get("type") in TEXT_TYPES


def text_of(content: Any) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(string(part, "text") for part in parts_of(content) if is_text(part))


def media_of(content: Any) -> int:
    return 0 if isinstance(content, str) else sum(media_tokens(p) for p in parts_of(content) if not is_text(p))


def string(holder: Part, key: str) -> str:
    if not isinstance(value := holder.get(key), str):
        raise TypeError(f"{key!r} must be a string")
    return value


def sealed(data: Any) -> str:
    """Text that counts about as many tokens as the reasoning which this encrypted data stands for."""
    return data[: len(data) // 4] if isinstance(data, str) else ""


def text_part(text: str, beside: list[Part]) -> Part:
    """A text part of the dialect that its neighbours use."""
    kinds = [str(part.get("type")) for part in beside]
    responses = any(kind in ("input_text", "input_image", "input_file") for kind in kinds)
    return {"type": "output_text" if "output_text" in kinds else "input_text" if responses else "text", "text": text}


def rewrite_content(content: Any, change: Callable[[str], str], media: bool, owned: tuple[str, ...] = ()) -> Any:
    """The content with its text changed, and with or without its media. Parts of the `owned` types are not media."""
    old = text_of(content)
    new = change(old)
    if content is None or isinstance(content, str):
        return new or content
    parts = parts_of(content)
    kept = [part for part in parts if media or is_text(part) or part.get("type") in owned]
    if new == old:
        return kept
    first = next((i for i, part in enumerate(kept) if is_text(part)), len(kept))
    return [*kept[:first], text_part(new, parts), *(part for part in kept[first:] if not is_text(part))]


def join(first: Message, second: Message) -> Message:
    """Two messages of one role as one. Other fields come from the second, where both have them."""
    a, b = first.get("content"), second.get("content")
    if isinstance(a, str) and isinstance(b, str):
        return {**first, **second, "content": f"{a}\n\n{b}"}
    before = [text_part(a, parts_of(b))] if isinstance(a, str) and a else parts_of(a)
    after = [text_part(b, parts_of(a))] if isinstance(b, str) and b else parts_of(b)
    return {**first, **second, "content": [*before, *after]}
