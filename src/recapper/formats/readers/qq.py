"""The text file that QQ's message manager saves. A banner names the contact above each of its chats."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from recapper.errors import InputError
from recapper.formats.readers.chat_log import utterances_under
from recapper.formats.readers.saved import Request, SavedConversation
from recapper.formats.readers.transcript import opens_message, title_warnings
from recapper.formats.readers.utterances import DATE_AND_CLOCK, lines_of, request_of
from recapper.formats.times import DateOrder, TimeReader

_RULE = r"={9,}+\s+"
_BANNER = re.compile(
    rf"(?m)^[^\S\n]*+(?:消息记录（.*+\s+)?(?:{_RULE})?消息分组[:：].*+\s+(?:{_RULE})?消息对象[:：](.*+)\s+={{9,}}+$"
)
# A header's time has seconds, so a message may open with the time of a meeting.
_HEADER = re.compile(rf"\s*+(?=[^:]*+:\d\d:\d\d)(?P<time>{DATE_AND_CLOCK})\s*+(?P<name>.*)")
_OPENING = 2000  # characters


class _Chat(NamedTuple):
    contact: str
    start: int  # how many lines of the file are above its own
    lines: list[str]
    headers: dict[int, re.Match[str]]


def claims(text: str) -> bool:
    """A banner below a speaker's label is one that was pasted into another chat."""
    above, *banners = _BANNER.split("\n".join(lines_of(text[:_OPENING])))
    return bool(banners) and not any(opens_message(line) or _HEADER.match(line) for line in above.split("\n"))


def read(text: str, order: DateOrder | None) -> list[SavedConversation]:
    text = "\n".join(lines_of(text))
    banners = list(_BANNER.finditer(text))
    warnings = title_warnings(text[: banners[0].start()].splitlines())
    chats = list(_chats(text, banners))
    times = TimeReader([header["time"] for chat in chats for header in chat.headers.values()], order)
    return [SavedConversation(partial(_request, chat, times, warnings), chat.contact) for chat in chats]


def _chats(text: str, banners: list[re.Match[str]]) -> Iterator[_Chat]:
    start = text.count("\n", 0, banners[0].start())
    ends = [*(banner.start() for banner in banners[1:]), len(text)]
    for banner, end in zip(banners, ends, strict=True):
        start += banner[0].count("\n")
        lines = text[banner.end() : end].split("\n")
        headers = {number: header for number, line in enumerate(lines) if (header := _HEADER.fullmatch(line))}
        yield _Chat(banner[1].strip(), start, lines, headers)
        start += len(lines) - 1


def _request(chat: _Chat, times: TimeReader, warnings: tuple[str, ...]) -> Request:
    for number, line in enumerate(chat.lines[: min(chat.headers, default=None)], chat.start + 1):
        if line:
            raise InputError(
                f"Line {number} has no speaker. Open each message with a line such as '2024-05-08 09:03:12 张伟'."
            )
    utterances = utterances_under(chat.headers, chat.lines)
    return request_of([replace(each, line=chat.start + each.line) for each in utterances], times, warnings)
