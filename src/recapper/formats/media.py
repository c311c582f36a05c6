"""What an image, a recording or a document costs, taken from the dearer of the providers' published formulas."""

import base64
import io
import json
import math
import re
import wave
from typing import Any

from recapper.text.tokens import estimate

_LOW_DETAIL = 85
_TILE, _MOST_TILES = 170, 8  # OpenAI's tiles of 512 pixels
_MOST_PATCHES, _MOST_CLAUDE_PATCHES = 16_384, 4_784  # of 28 pixels, at a token each
_AUDIO_SECOND = 32
_AUDIO_BYTES_A_SECOND = 4_000  # compressed speech at a low bit rate, so the length errs long
_PAGE = 3_000  # a PDF page is sent both as text and as a picture
_PAGE_BYTES = 30_000  # for a file whose pages cannot be counted

# Media behind a URL or a file id cannot be measured.
_UNSEEN_IMAGE = 2_700  # a full-HD screenshot
_UNSEEN_AUDIO = 60 * _AUDIO_SECOND
_UNSEEN_FILE = 2 * _PAGE

_PDF_MARK, _PDF_MARK_WITHIN = b"%PDF-", 1024
_BLOB = re.compile(r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{4096,}")


def media_tokens(part: dict[str, Any]) -> int:
    """A safe count for one content part that is not text. It fetches nothing, and accepts malformed parts."""
    kind = part.get("type")
    fields = _fields(part)
    if kind in ("image_url", "input_image", "image"):
        most = _MOST_CLAUDE_PATCHES if "source" in part else _MOST_PATCHES
        return _LOW_DETAIL if fields.get("detail") == "low" else _image(_inline(fields), most)
    if kind in ("input_audio", "audio"):
        return _audio(_inline(fields))
    if kind in ("file", "input_file", "document", "text-plain"):
        captions = (fields.get(key) for key in ("filename", "title", "context"))
        return _document(fields) + sum(estimate(text) for text in captions if isinstance(text, str))
    if kind in ("video", "video_url"):
        return _UNSEEN_FILE
    return _unknown(part)


def _fields(part: dict[str, Any]) -> dict[str, Any]:
    """Formats use much the same names, some on the part and some one level down."""
    fields = dict(part)
    for key in ("image_url", "input_audio", "file", "source"):
        if isinstance(inner := part.get(key), dict):
            fields |= inner
    return fields


def _inline(fields: dict[str, Any]) -> bytes:
    """The bytes that the part carries, if any."""
    for key in ("data", "base64", "file_data", "url", "image_url"):
        value = fields.get(key)
        if isinstance(value, str) and (value.startswith("data:") or not key.endswith("url")):
            try:
                return base64.b64decode(value.rpartition(",")[2] + "==")
            except ValueError:
                break
    return b""


def _image(data: bytes, most: int) -> int:
    import imagesize  # type: ignore[import-untyped]

    width, height = imagesize.get(io.BytesIO(data))
    if width <= 0 or height <= 0:
        return _UNSEEN_IMAGE
    tiles, patches = (-(-width // side) * -(-height // side) for side in (512, 28))
    return int(max(_LOW_DETAIL + _TILE * min(tiles, _MOST_TILES), min(patches, most)))


def _audio(data: bytes) -> int:
    if not data:
        return _UNSEEN_AUDIO
    try:
        with wave.open(io.BytesIO(data)) as sound:
            rate = sound.getframerate() * sound.getsampwidth() * sound.getnchannels()
    except (wave.Error, EOFError, RuntimeError):
        rate = 0
    return _AUDIO_SECOND * math.ceil(len(data) / (rate or _AUDIO_BYTES_A_SECOND))


def _document(fields: dict[str, Any]) -> int:
    text = fields.get("data") if fields.get("type") == "text" else fields.get("text", fields.get("content"))
    if isinstance(text, str):
        return estimate(text)
    if isinstance(text, list):
        return sum(map(_block, text))
    data = _inline(fields)
    if not data:
        return _UNSEEN_FILE
    if _PDF_MARK in data[:_PDF_MARK_WITHIN] and (pages := _pdf_pages(data)):
        return _PAGE * pages
    try:
        return estimate(data.decode())
    except UnicodeDecodeError:
        return _PAGE * math.ceil(len(data) / _PAGE_BYTES)


def _pdf_pages(data: bytes) -> int:
    """Zero for a file that is damaged or locked."""
    from pypdf import PdfReader

    try:
        return len(PdfReader(io.BytesIO(data)).pages)
    except Exception:  # noqa: BLE001 - pypdf raises errors of many kinds for a damaged file
        return 0


def _block(block: object) -> int:
    if isinstance(block, dict) and block.get("type") == "image":
        return media_tokens(block)
    return _unknown(block)


def _unknown(part: object) -> int:
    try:
        text, blobs = _BLOB.subn("", json.dumps(part, ensure_ascii=False, default=str, skipkeys=True))
    except (ValueError, RecursionError):
        return _UNSEEN_FILE
    return estimate(text) + blobs * _UNSEEN_FILE
