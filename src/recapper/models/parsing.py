"""From a model's reply to typed data."""

import functools
import json
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, TypeVar

from recapper.errors import BadReplyError
from recapper.models.reply import encodable, strip_reasoning

if TYPE_CHECKING:
    from pydantic import TypeAdapter

T = TypeVar("T")
DEEPEST = 32
_OPENING = re.compile(r"""\{(?=\s*+(?:["'“}/]|\w++\s*+:|\Z))|\[(?=\s*+(?:["'{\[\]\d]|\Z))""")
# A string that never closes runs to the end. An apostrophe opens one only where a key or a value can begin.
_STRING = r""""(?:[^"\\]|\\.)*+(?:"|\\?\Z)|(?<=[{\[,:])\s*+'(?:[^'\\]|\\.)*+(?:'|\\?\Z)"""
_TOKEN = re.compile(rf"(?P<open>[{{\[])|(?P<close>[}}\]])|{_STRING}", re.DOTALL)


def parse_json(reply: str, schema: type[T]) -> T:
    """The longest JSON value in the reply. Slips of syntax are repaired, but a missing end is not: repair would make
    half a phone number look whole.
    """
    import json_repair
    from pydantic import ValidationError

    text = max(_values(strip_reasoning(reply)), key=len, default=None)
    if text is None:
        raise BadReplyError("The reply holds no JSON.")
    try:
        data = json.loads(encodable(json.dumps(json_repair.loads(text), ensure_ascii=False)))
    except (ValueError, RecursionError):
        raise BadReplyError("The reply's JSON cannot be repaired.") from None
    try:
        parsed: T = _adapter(schema).validate_python([data])[0]  # type: ignore[arg-type]
    except ValidationError as error:
        # Pydantic's own message quotes the reply.
        problems = {f"{e['loc'][-1]} is missing" if e["type"] == "missing" else e["type"] for e in error.errors()}
        advice = "\n".join(f"{'.'.join(map(str, e['loc'][1:])) or 'The JSON'}: {e['msg']}." for e in error.errors()[:5])
        raise BadReplyError(f"The reply's JSON has the wrong shape: {', '.join(sorted(problems))}.", advice) from None
    return parsed


def _values(text: str) -> Iterator[str]:
    end = 0
    while opening := _OPENING.search(text, end):
        end = _end_of_value(text, opening.start())
        yield text[opening.start() : end]


def _end_of_value(text: str, start: int) -> int:
    depth = 0
    for token in _TOKEN.finditer(text, start):
        depth += (token.lastgroup == "open") - (token.lastgroup == "close")
        if depth == 0:
            return token.end()
        if depth > DEEPEST:
            raise BadReplyError(f"The reply's JSON is nested more than {DEEPEST} deep.")
    raise BadReplyError("The reply's JSON is cut off.")


@functools.cache
def _adapter(schema: Any) -> "TypeAdapter[list[Any]]":
    """A dataclass takes no configuration of its own, but inherits that of a list around it."""
    from pydantic import ConfigDict, TypeAdapter

    return TypeAdapter(list[schema], config=ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False))
