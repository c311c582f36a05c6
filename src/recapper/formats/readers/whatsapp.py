"""WhatsApp's "Export chat", in the layouts of both phones.

    [08/05/2024, 09:03:12] Ann: text        iPhone
    08/05/2024, 09:03 - Ann: text           Android
    08/05/2024, 09:03:12: Ann: text         iPhone, in the old layout

Any other line continues the message above it. The app marks words of its own with U+200E, or gives them no speaker.
"""

import re
from itertools import pairwise

from recapper.formats.readers.saved import Request
from recapper.formats.readers.transcript import MOST_TITLES, opens_message, title_warnings
from recapper.formats.readers.utterances import DIRECTION_MARKS, Utterance, lines_of, request_of
from recapper.formats.times import DateOrder, TimeReader

_MARK = "\u200e"
# The words for the parts of the day, as phones write them. `times` reads the Chinese ones.
_HALVES = {
    "am": "vorm.|morgens|nachts|da manhã|da madrugada|de la mañana|de la madrugada|ÖÖ|午前|오전|ص",
    "pm": "nachm.|mittags|abends|da tarde|da noite|de la tarde|de la noche|ÖS|午後|오후|م",
    "": "klo|kl.|à",  # "at"
}
_HALF_OF = {word.casefold(): half for half, words in _HALVES.items() for word in words.split("|")}
_DAY_PART = "|".join([r"[ap]\.?\s?m\.?", "[上中下]午", *map(re.escape, _HALF_OF)])
_HEADER = re.compile(
    rf"""
    (?P<iphone>\[)?
    (?P<date>\d{{1,4}} (?:[-/]|\.\ ?) \d\d? (?:[-/]|\.\ ?) \d{{1,4}}) \.? (?P<comma>[,،])? \s++
    (?: (?P<before>{_DAY_PART}|[^\W\d]{{1,4}}) \s? )?
    (?P<clock>\d\d? (?:[:.]|\sh\s) \d\d (?P<seconds>[:.]\d\d)?) (?: \s? (?P<after>{_DAY_PART}) )?
    (?(iphone) \] | (?: \s[-–] | (?P<old>:) ) ) \s
    (?: (?P<speaker> (?: [^:"“„«「] | ["“„«「][^:"“”»」]*+["“”»」] ){{1,60}}) : (?:\s|$) )?
    """,
    re.VERBOSE | re.IGNORECASE,
)
_OPENING = 2000  # characters
_UNMARKED = str.maketrans("", "", DIRECTION_MARKS)


def claims(text: str) -> bool:
    """A plain transcript may open with a time too, but seldom spells it as an iPhone does."""
    top = [line for line in lines_of(text[:_OPENING]) if line][: MOST_TITLES + 1]
    if any(map(opens_message, top[:1])) or not (header := next(filter(None, map(_header, top)), None)):
        return False
    is_iso = "-" in header["date"] and not (header["comma"] or header["before"])
    return not (header["iphone"] or header["old"]) or bool(header["seconds"] and header["speaker"] and not is_iso)


def read(text: str, order: DateOrder | None) -> Request:
    lines = lines_of(text)
    headers = {number: header for number, line in enumerate(lines) if (header := _header(line))}
    if not headers[min(headers)]["old"]:  # a pasted log or timetable may look like the old layout
        headers = {number: header for number, header in headers.items() if not header["old"]}
    utterances = [
        _utterance(start + 1, headers[start], lines[start:end]) for start, end in pairwise([*headers, len(lines)])
    ]
    times = TimeReader([each.time for each in utterances], order)
    return request_of(utterances, times, title_warnings(lines[: min(headers)]))


def _header(line: str) -> re.Match[str] | None:
    return _HEADER.match(line.translate(_UNMARKED).lstrip())


def _utterance(number: int, header: re.Match[str], lines: list[str]) -> Utterance:
    is_attachment = lines[0].lstrip().startswith(_MARK)
    by_app = re.split(r":\s+", lines[0], maxsplit=1)[-1].startswith(_MARK) and not is_attachment
    speaker = (header["speaker"] or "").strip().removeprefix("~").strip()
    text = "\n".join([header.string[header.end() :], *lines[1:]]).translate(_UNMARKED).strip()
    return Utterance(number, speaker, text, _time(header), notice=by_app or not speaker)


def _time(header: re.Match[str]) -> str:
    """As `times` reads it. An unknown word stays, so that the time is reported and not guessed."""
    date, clock = header["date"].replace(" ", ""), re.sub(r"\.|\sh\s", ":", header["clock"])
    word = header["after"] or header["before"] or ""
    half = _HALF_OF.get(word.casefold(), re.sub(r"[.\s]", "", word))
    return f"{date} {clock} {half}".strip() if half.isascii() else f"{date} {half}{clock}"
