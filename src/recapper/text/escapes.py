"""Reading and replacing parts of a text that may be written with backslash escapes, as in a JSON string."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable
from typing import TypeAlias

Span: TypeAlias = tuple[int, int]

# A string inside a string has more backslashes, and means the same.
_ESCAPE = re.compile(r"""(?<!\\)\\++(?:u([0-9a-fA-F]{4})|([nrt"'/]))""")
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}


def decoded(text: str) -> str:
    """The text with each escape as the character that it stands for."""
    return _ESCAPE.sub(_character, text) if "\\" in text else text


def _character(escape: re.Match[str]) -> str:
    return chr(int(escape[1], 16)) if escape[1] else _CONTROLS.get(escape[2], escape[2])


def replace_decoded(text: str, find: Callable[[str], Iterable[tuple[Span, str]]]) -> str:
    """Put in the replacements that `find` gives for the decoded text. All else stays as it was written."""
    ends, lost = [0], [0]  # for each escape: where it ends once decoded, and the characters lost up to there

    def decode(escape: re.Match[str]) -> str:
        lost.append(lost[-1] + len(escape[0]) - 1)
        ends.append(escape.end() - lost[-1])
        return _character(escape)

    found = find(_ESCAPE.sub(decode, text) if "\\" in text else text)
    pieces, done = [], 0
    for span, replacement in sorted(found, key=lambda each: (each[0][0], -each[0][1])):  # The longest is meant.
        start, end = (place + lost[bisect_right(ends, place) - 1] for place in span)
        if start >= done:
            pieces += [text[done:start], replacement]
        done = max(done, end)
    return "".join([*pieces, text[done:]])
