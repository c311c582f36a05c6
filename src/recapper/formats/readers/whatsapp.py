"""WhatsApp's "Export chat", in the layouts of both phones.

    [08/05/2024, 09:03:12] Ann: text        iPhone
    08/05/2024, 09:03 - Ann: text           Android

Any other line continues the message above it. The app marks words of its own with U+200E, or gives them no speaker.
"""

import re
from itertools import pairwise

from recapper.formats.readers.saved import Request
from recapper.formats.readers.transcript import MOST_TITLES, opens_message, title_warnings
from recapper.formats.readers.utterances import DIRECTION_MARKS, Utterance, lines_of, request_of
from recapper.formats.times import DateOrder, TimeReader

_MARK = "\u200e"
_HEADER = re.compile(
    rf"""
    [{DIRECTION_MARKS}]* (?P<iphone>\[)?
    (?P<date>\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}) (?P<comma>,)? \s
    (?P<before>[^\W\d]{{1,4}}\s?)? (?P<clock>\d\d?[:.]\d\d(?P<seconds>[:.]\d\d)?) (?P<after>\s?[ap]\.?\s?m\.?)?
    (?(iphone) \] | \s[-–] ) \s
    (?: (?P<speaker>[^:"“]{{1,60}}) : (?:\s|$) )?
    """,
    re.VERBOSE | re.IGNORECASE,
)
_OPENING = 2000  # characters
_UNMARKED = str.maketrans("", "", DIRECTION_MARKS)


def claims(text: str) -> bool:
    """A plain transcript may open with a time in brackets too, but seldom spells it as an iPhone does."""
    top = [line.lstrip() for line in lines_of(text[:_OPENING]) if line][: MOST_TITLES + 1]
    if any(map(opens_message, top[:1])) or not (header := next(filter(None, map(_HEADER.match, top)), None)):
        return False
    is_iso = "-" in header["date"] and not header["comma"]
    return not header["iphone"] or bool(header["seconds"] and header["speaker"] and not is_iso)


def read(text: str, order: DateOrder | None) -> Request:
    lines = lines_of(text)
    headers = {number: header for number, line in enumerate(lines) if (header := _HEADER.match(line.lstrip()))}
    utterances = [
        _utterance(start + 1, headers[start], lines[start + 1 : end]) for start, end in pairwise([*headers, len(lines)])
    ]
    times = TimeReader([each.time for each in utterances], order)
    return request_of(utterances, times, title_warnings(lines[: min(headers)]))


def _utterance(line: int, header: re.Match[str], more: list[str]) -> Utterance:
    first = header.string[header.end() :]
    is_attachment = header.string.startswith(_MARK)
    notice = not header["speaker"] or (first.startswith(_MARK) and not is_attachment)
    speaker = (header["speaker"] or "").translate(_UNMARKED).strip().removeprefix("~").strip()
    before = "" if (header["before"] or "").isascii() else header["before"]  # Finnish has "klo", and Chinese "下午"
    after = re.sub(r"[.\s]", "", header["after"] or "")
    time = f"{header['date']} {before}{header['clock'].replace('.', ':')} {after}".strip()
    return Utterance(line, speaker, "\n".join([first, *more]).replace(_MARK, "").strip(), time, notice=notice)
