"""JSON and JSON Lines, parsed one item at a time so that progress can be shown."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, TypeAlias

from recapper.errors import InputError
from recapper.formats.readers.saved import Record
from recapper.messages import MAX_NESTING, is_shallow

Progress: TypeAlias = Callable[[int, int], object]  # is given how much is done, and the total

_TOO_DEEP = f"The JSON is nested more than {MAX_NESTING} levels deep. Flatten it, or store the deep part as a string."
_WRAPPING = re.compile(r"```|//|/\*|#")
# A transcript may open with a bracket too, around a time or a title.
_OPENING = re.compile(rf"""\s*+(?:(?:{_WRAPPING.pattern}).*+\s*+)*+(?:\{{|\[\s*+(?:[\[\]{{"',]|//|/\*|\d+\s*,|\Z))""")
_NOT_SPACE = re.compile(r"\S|\Z")
_DECODER = json.JSONDecoder()


def claims(text: str) -> bool:
    return bool(_OPENING.match(text))


def items_of(text: str, on_progress: Progress = lambda done, total: None) -> list[Any]:
    """The items of a lone list, or else the JSON values that follow one another in the text."""
    try:
        values = list(_values(text, on_progress))
    except json.JSONDecodeError as error:
        raise InputError(f"Line {error.lineno}, column {error.colno} is not valid JSON: {_cause(error)}.") from error
    except RecursionError:
        raise InputError(_TOO_DEEP) from None
    except InputError:
        raise
    except ValueError as error:
        raise InputError("The JSON holds a number with too many digits. Put it in quotes.") from error
    return values[0] if len(values) == 1 and isinstance(values[0], list) else values


def whole_lines(text: str) -> tuple[list[Record], int]:
    """The objects of JSON Lines, and the number of lines that are damaged. A crash may pad a line with zero bytes."""
    lines = [line for each in text.split("\n") if (line := each.strip("\0\r"))]
    records: list[Record] = []
    damaged = len(lines)
    for line in lines:
        if line.startswith("{"):
            with suppress(InputError):
                records += objects(items_of(line), "Record")
                damaged -= 1
    return records, damaged


def objects(items: list[Any], noun: str) -> list[Record]:
    for number, item in enumerate(items, 1):
        if not isinstance(item, dict):
            raise InputError(f"{noun} {number} is not a JSON object. Write each one as {{...}}.")
    return items


def _values(text: str, on_progress: Progress) -> Iterator[Any]:
    def value_at(start: int) -> tuple[Any, int]:
        value, end = _DECODER.raw_decode(text, start)
        if not is_shallow([value]):
            raise InputError(_TOO_DEEP)
        on_progress(end, len(text))
        return value, _skip(text, end)

    def list_at(start: int) -> tuple[list[Any], int]:
        items: list[Any] = []
        position = _skip(text, start + 1)
        while not text.startswith("]", position):
            if items and not text.startswith(",", position):
                raise json.JSONDecodeError("Expecting ',' delimiter", text, position)
            item, position = value_at(_skip(text, position + 1) if items else position)
            items.append(item)
        return items, _skip(text, position + 1)

    position = _skip(text, 0)
    while position < len(text):
        value, position = list_at(position) if text[position] == "[" else value_at(position)
        yield value


def _skip(text: str, position: int) -> int:
    """The first position from here that is not white space."""
    return next(_NOT_SPACE.finditer(text, position)).start()


def _cause(error: json.JSONDecodeError) -> str:
    if error.pos >= len(error.doc):
        return "the text ends too soon"
    if _WRAPPING.match(error.doc, error.pos):
        return "remove the comment or code fence"
    if error.doc[error.pos] in "]}" and error.doc[: error.pos].rstrip().endswith(","):
        return "remove the comma before it"
    return error.msg.removesuffix(" at")
