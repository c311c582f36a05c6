"""Parts that are nobody's words: media, documents, the work of a provider's own tools, and parts of unknown types.

They are read without knowing their structure. Every string in one is counted, and those that a person could read
become searchable.
"""

import base64
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from recapper.formats.content import SIGNATURES, Part
from recapper.formats.media import media_tokens
from recapper.formats.values import as_json, base64_of, is_binary
from recapper.text.tokens import estimate

_MEDIA_TYPES = ("image", "image_url", "input_image", "audio", "input_audio", "video", "video_url")
_FILE_TYPES = ("file", "input_file", "document", "text-plain")
_TEXT_FORMATS = ("txt", "md", "csv", "html")  # Bedrock's names
_SEALED = ("signature", "fingerprint", "redactedContent", *SIGNATURES)
_UNREAD = ("type", "id", "call_id", "tool_use_id", "toolUseId", "status", "media_type", "mime_type", "detail", "at")
_PROSE = ("text", "content", "output", "stdout", "stderr", "logs", "snippet", "result", "diff", "command", "commands")
_ENCODED = re.compile(r"data:[^,\s]*;base64,.*|[A-Za-z0-9+/_=-]{200,}", re.DOTALL)


class Attachments(NamedTuple):
    text: str
    tokens: int


def read_attachments(parts: Iterable[Part]) -> Attachments:
    parts = list(parts)
    return Attachments("\n".join(text for part in parts for text in _readable(part)), sum(map(_tokens, parts)))


def sealed(data: Any) -> str:
    """Text that counts about as many tokens as the text which this encrypted data stands for."""
    encoded = base64_of(data)
    return encoded[: len(encoded) // 4]


def counted_text(value: Any) -> str:
    """Text that counts at least as many tokens as a provider could make of this value."""
    return " ".join(sealed(leaf) if _is_sealed(key) else str(leaf) for key, leaf in _leaves(value) if leaf)


def as_media(part: Part) -> Part | None:
    """An image, a recording or a file of any format, in a shape that `media_tokens` knows."""
    match part:
        case {"type": "input_audio", "audio_url": url} | {"audio_url": url, "start_seconds": _}:
            return {"type": "audio", "url": url}
        case {"type": kind} if kind in _MEDIA_TYPES or kind in _FILE_TYPES:
            return part
        case {"type": "computer_screenshot"} | {"image_url": _, "timestamp_seconds": _}:
            return {**part, "type": "image"}
        case {"type": "image_generation_call", "result": str(data)}:
            return {"type": "image", "base64": data}
        case {"type": "input_video_reference"}:
            return {"type": "video"}
        case {"type": _}:
            return None
    return _bedrock_media(part) or _gemini_media(part)


def with_prose(value: Any, change: Callable[[str], str], key: str = "") -> Any:
    """The structure with its free text changed. Ids, states and encrypted data stay as they are."""
    if isinstance(value, dict):
        plain_document = value.get("type") == "text"
        return {k: with_prose(v, change, "text" if plain_document and k == "data" else k) for k, v in value.items()}
    if isinstance(value, list):
        return [with_prose(item, change, key) for item in value]
    return change(value) if isinstance(value, str) and key in _PROSE else value


def _bedrock_media(part: Part) -> Part | None:
    match part:
        case {"document": {"source": {"text": text} | {"content": text}} as file}:
            return {"type": "document", "text": text, "title": file.get("name"), "context": file.get("context")}
        case {"document": {"source": dict(source)} as file}:
            mime = "text/plain" if file.get("format") in _TEXT_FORMATS else ""
            return {"type": "file", "base64": base64_of(source.get("bytes")), "mime_type": mime}
    for kind in ("image", "audio", "video"):
        match part.get(kind):
            case {"source": dict(source)}:
                return {"type": kind, "base64": base64_of(source.get("bytes"))}
    return None


def _gemini_media(part: Part) -> Part | None:
    for key in ("inlineData", "inline_data", "fileData", "file_data"):
        if isinstance(blob := part.get(key), dict):
            mime = str(blob.get("mimeType") or blob.get("mime_type"))
            kind = family if (family := mime.partition("/")[0]) in ("image", "audio", "video") else "file"
            return {"type": kind, "base64": base64_of(blob.get("data")), "mime_type": mime}
    return None


def _tokens(part: Part) -> int:
    tokens, fields = 0, []
    for key, leaf in _leaves(part, as_media):
        if isinstance(leaf, dict) and not is_binary(leaf):
            tokens += media_tokens(leaf)
        elif _is_sealed(key):
            tokens += estimate(sealed(leaf))
        else:
            fields.append(f"{key}: {leaf if isinstance(leaf, str) else as_json(leaf)}")
    return tokens + (media_tokens({"fields": fields}) if fields or not tokens else 0)


def _readable(part: Part) -> Iterator[str]:
    for key, leaf in _leaves(part):
        if isinstance(leaf, str) and leaf and not (key in _UNREAD or _is_sealed(key) or _ENCODED.fullmatch(leaf)):
            yield leaf
    if text := _text_file(as_media(part) or {}):
        yield text


def _text_file(media: Part) -> str:
    """The text of a plain file that the part carries in base64."""
    match media:
        case {"mime_type": str(mime), "base64": str(data)}:
            pass
        case {"file_data": str(url)} | {"file": {"file_data": str(url)}}:
            mime, _, data = url.removeprefix("data:").partition(";base64,")
        case _:
            return ""
    with suppress(ValueError):
        if mime.startswith("text/") or mime == "application/json":
            return base64.b64decode(data + "==").decode(errors="replace")
    return ""


def _leaves(
    value: Any, whole: Callable[[Part], Part | None] = lambda _: None, key: str = ""
) -> Iterator[tuple[str, Any]]:
    """Each plain value with its key. An object for which `whole` gives something counts as that one value."""
    if isinstance(value, list):
        for item in value:
            yield from _leaves(item, whole, key)
    elif not isinstance(value, dict) or is_binary(value):
        yield key, value
    elif found := whole(value):
        yield key, found
    else:
        for name, item in value.items():
            if name not in ("cache_control", "prompt_cache_breakpoint"):
                yield from _leaves(item, whole, name)


def _is_sealed(key: str) -> bool:
    return key in _SEALED or key.startswith("encrypted_")
