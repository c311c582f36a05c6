"""Values that JSON or UTF-8 cannot carry as they are: bytes, and halves of surrogate pairs."""

import base64
import json
from contextlib import suppress
from typing import Any, TypeVar, cast

T = TypeVar("T")

_BYTES = "recapper:bytes"  # the only key of an object that stands for bytes, which it holds in base64


def dumps(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=wrap_bytes)


def as_json(value: Any) -> str:
    """As a model reads it, with a space after each separator."""
    return json.dumps(value, ensure_ascii=False, default=wrap_bytes)


def wrap_bytes(data: bytes | bytearray) -> dict[str, str]:
    return {_BYTES: base64.b64encode(data).decode()}


def base64_of(value: Any) -> str:
    """Binary data in standard base64, whether it is given as bytes, wrapped, or in either base64 alphabet."""
    if isinstance(value, bytes | bytearray):
        value = wrap_bytes(value)
    if isinstance(value, dict):
        value = value.get(_BYTES)
    return value.replace("-", "+").replace("_", "/") if isinstance(value, str) else ""


def is_binary(value: Any) -> bool:
    return isinstance(value, bytes | bytearray) or (isinstance(value, dict) and _BYTES in value)


def copied(value: T) -> T:
    """A deep copy for the caller, who may change it. Bytes are bytes again."""
    if isinstance(value, dict):
        if _BYTES in value and len(value) == 1:
            with suppress(TypeError, ValueError):
                return cast("T", base64.b64decode(value[_BYTES], validate=True))
        copy = value.copy()
        for key, item in value.items():
            if not isinstance(item, str):
                copy[key] = copied(item)
        return cast("T", copy)
    return cast("T", [copied(item) for item in value]) if isinstance(value, list) else value


def well_formed(value: T) -> T:
    """The value with U+FFFD for each half of a surrogate pair, which no request can hold. A sound one is not copied."""
    return cast("T", _mended(value)) if _is_broken(value) else value


def _is_broken(value: Any) -> bool:
    if isinstance(value, str):
        return not value.isascii() and not _is_encodable(value)
    if isinstance(value, dict):
        return _is_broken("".join(value)) or any(map(_is_broken, value.values()))
    return isinstance(value, list) and any(map(_is_broken, value))


def _is_encodable(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True


def _mended(value: Any) -> Any:
    if isinstance(value, str):
        return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if isinstance(value, dict):
        return {_mended(key): _mended(item) for key, item in value.items()}
    return list(map(_mended, value)) if isinstance(value, list) else value
