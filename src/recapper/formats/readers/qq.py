"""The text file that QQ's message manager saves. A banner names the contact above each of its chats."""

import re
from functools import partial

from recapper.formats.readers.chat_log import utterances_under
from recapper.formats.readers.saved import Request, SavedConversation, left_out
from recapper.formats.readers.utterances import lines_of, request_of
from recapper.formats.times import TimeReader

_RULE = r"={9,}+\s+"
_BANNER = re.compile(
    rf"(?m)^(?:消息记录（.*+\s+)?(?:{_RULE})?消息分组[:：].*+\s+(?:{_RULE})?消息对象[:：](.*+)\s+{_RULE}"
)
_HEADER = re.compile(r"(?P<time>\d{4}[-/]\d\d?[-/]\d\d? (?:[上下]午 ?)?\d\d?:\d\d:\d\d(?: [AP]M)?) ?(?P<name>.*)")


def claims(text: str) -> bool:
    return bool(_BANNER.match(_plain(text)))


def read(text: str) -> list[SavedConversation]:
    _, *pieces = _BANNER.split(_plain(text))
    chats = zip(pieces[::2], pieces[1::2], strict=True)
    return [SavedConversation(partial(_request, chat), contact.strip()) for contact, chat in chats]


def _plain(text: str) -> str:
    return "\n".join(lines_of(text)).lstrip()


def _request(chat: str) -> Request:
    lines = lines_of(chat)
    headers = {number: header for number, line in enumerate(lines) if (header := _HEADER.fullmatch(line))}
    stray = sum(map(bool, lines[: min(headers, default=len(lines))]))
    return request_of(utterances_under(headers, lines), TimeReader([]), left_out(stray, "lines with no speaker"))
