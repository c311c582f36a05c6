"""Chat logs in which a line with a name and a time stands above each message, as helpdesks write them.

张伟 2024-05-08 09:03:12             2024-05-08 09:03:12 Ann Lee
在吗                                 Is anyone there?
"""

import re
from itertools import pairwise

from recapper.formats.readers.saved import Request
from recapper.formats.readers.transcript import MOST_TITLES, opens_message, title_warnings
from recapper.formats.readers.utterances import DATE_AND_CLOCK, Utterance, lines_of, request_of
from recapper.formats.times import DateOrder, TimeReader

_TIME = rf"[\[(]?(?P<time>{DATE_AND_CLOCK})[\])]?"
_NAME = r"(?P<name>[^\s:：][^:：,，。]{0,39}?)"
_LAYOUTS = (re.compile(rf"{_NAME}\s+{_TIME}[:：]?"), re.compile(rf"{_TIME}\s+{_NAME}"))
_LONGEST_HEADER = 80
_OPENING = 20_000  # characters


def claims(text: str) -> bool:
    """Near the top there are two headers or more, with words between them."""
    lines = [line for line in lines_of(text[:_OPENING]) if line]
    headers = list(_headers(lines))
    if len(headers) < 2 or headers[0] > MOST_TITLES or any(map(opens_message, lines[: headers[0]])):
        return False
    return 2 * sum(end - start > 1 for start, end in pairwise(headers)) >= len(headers)


def read(text: str, order: DateOrder | None) -> Request:
    lines = lines_of(text)
    headers = _headers(lines)
    utterances = utterances_under(headers, lines)
    times = TimeReader([each.time for each in utterances], order)
    return request_of(utterances, times, title_warnings(lines[: min(headers)]))


def utterances_under(headers: dict[int, re.Match[str]], lines: list[str]) -> list[Utterance]:
    """Each header is given by the index of its line, and has a `name` and a `time`."""
    return [
        Utterance(start + 1, headers[start]["name"], "\n".join(lines[start + 1 : end]).strip(), headers[start]["time"])
        for start, end in pairwise([*headers, len(lines)])
    ]


def _headers(lines: list[str]) -> dict[int, re.Match[str]]:
    """A file has one layout. A line in the other is part of a message."""
    short = [(number, line.strip()) for number, line in enumerate(lines) if len(line) <= _LONGEST_HEADER]
    found = ({number: header for number, line in short if (header := each.fullmatch(line))} for each in _LAYOUTS)
    return max(found, key=len)
