"""What the readers of text and tables share: a list of who said what and when, turned into messages."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from recapper.errors import InputError
from recapper.formats.readers.saved import Request
from recapper.formats.readers.speakers import as_name, cast, is_label, with_role
from recapper.formats.times import TimeReader
from recapper.messages import Message

DIRECTION_MARKS = "\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DATE = rf"\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}|\d\d?\s{_MONTH},?\s\d{{4}}|{_MONTH}\s\d\d?,?\s\d{{4}}"
_CLOCK = r"(?:(?:[上中下]午|[早晚]上|凌晨)\s?)?\d\d?:\d\d(?::\d\d)?(?:\s?[AaPp][Mm]\b|Z\b|[+-]\d\d:\d\d)?"
# A pattern that finds a date and time with no brackets around it. `TimeReader` says which moment it is.
DATE_AND_CLOCK = rf"(?:(?:{_DATE})(?:T|,?\s++)|\d{{4}}年\d\d?月\d\d?日\s*+){_CLOCK}"
_LINE_END = re.compile(r"\r\n?|\n")
_TIME_OF_DAY = re.compile(r"\D*[\d:.]{1,12}\D*")


@dataclass(frozen=True, slots=True)
class Utterance:
    line: int  # from 1
    speaker: str
    text: str
    time: str = ""  # as the file spells it
    role: str = ""  # as the file spells it, where it is apart from the speaker
    notice: bool = False  # the app wrote it, as in "Ann joined"


class _Timed(NamedTuple):
    utterance: Utterance
    time: datetime | None
    problem: str = ""


def lines_of(text: str) -> list[str]:
    return [line.rstrip() for line in _LINE_END.split(text)]


def request_of(utterances: Sequence[Utterance], times: TimeReader, warnings: Sequence[str] = ()) -> Request:
    """A time that does not name one moment stays in the message's text, so nothing is guessed and nothing is lost."""
    spellings = {each.speaker.casefold(): each.speaker for each in reversed(utterances)}
    labels = [with_role(spellings[each.speaker.casefold()], each.role) for each in utterances]
    roles, doubts = cast(label for label, each in zip(labels, utterances, strict=True) if not each.notice)
    timed = [_timed(each, times) for each in utterances]
    messages: list[Message] = []
    for label, (utterance, time, _) in zip(labels, timed, strict=True):
        speaker = spellings[utterance.speaker.casefold()]
        role = roles.get(label, "user")
        message: Message = {"role": role, "content": utterance.text}
        if utterance.notice or (role == "system" and messages and messages[-1]["role"] != "system"):
            message |= {"role": "user", "author": "harness"}
        if speaker and not is_label(speaker):
            message["name"] = as_name(speaker)
        if time:
            message["timestamp"] = time.isoformat()
        elif utterance.time:
            message["content"] = f"[{utterance.time}] {utterance.text}"
        messages.append(message)
    if problems := [each for each in timed if each.problem]:
        first = f"Line {problems[0].utterance.line}: {problems[0].problem}"
        warnings = [*warnings, f"{first} Times like it stay in their messages' text: {len(problems):,}."]
    return Request(messages, warnings=(*warnings, *doubts))


def _timed(utterance: Utterance, times: TimeReader) -> _Timed:
    try:
        return _Timed(utterance, times.read(utterance.time) if utterance.time else None)
    except InputError as error:
        is_clock = ":" in utterance.time and _TIME_OF_DAY.fullmatch(utterance.time)
        return _Timed(utterance, None, "" if is_clock else str(error))
