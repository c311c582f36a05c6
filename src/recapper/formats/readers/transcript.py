"""Plain transcripts, in which a speaker's label or name opens each message."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from recapper.formats.readers.saved import NotAConversationError, Request
from recapper.formats.readers.speakers import LABELS
from recapper.formats.readers.utterances import DATE_AND_CLOCK, DIRECTION_MARKS, Utterance, lines_of, request_of
from recapper.formats.times import DateOrder, TimeReader

_FIELDS = ("role", "content")  # these alternate in YAML as two speakers would
_LABELLED = re.compile(
    rf"""
    (?P<indent>\s*+) (?:\#{{1,6}}\s|[-*]\s)?
    (?: \*{{0,2}} [\[【(（] (?P<time>(?=[^\]】)）]{{0,60}}\d)[^\]】)）]{{4,60}}) [\]】)）] \*{{0,2}} \s*+
      | (?P<bare_time>{DATE_AND_CLOCK}) \s++ )?
    (?P<bold>\*\*|__)? [\[【]?
    (?P<name> (?(time) [^\s:：\[【*][^:：\[\]【】(（*]{{0,39}}? | [^\W\d_][\w \xa0.'’-]{{0,23}}? ) ) [\]】]?
    (?: \s?[(（\[] (?P<aside>[^)）\]]{{1,40}}) [)）\]] )?
    (?(bold) (?: (?P=bold)\s?[:：] | \s?[:：](?P=bold) ) | \s?[:：](?!//) )
    """,
    re.VERBOSE,
)
_FENCE = re.compile(r"```[\w+-]*$")
_DATE_AND_TIME = re.compile(r"\d{4}.*\d:\d\d")
_TITLE = re.compile(r"#.{0,120}|.{0,100}[^.?!。？！]")
MOST_TITLES = 2


@dataclass(frozen=True, slots=True)
class _Label:
    line: int  # from 0
    indent: int
    name: str
    time: str
    aside: str
    rest: str

    @property
    def speaker(self) -> str:
        return self.name.casefold()


def read(text: str, order: DateOrder | None) -> Request:
    lines = [line.lstrip(DIRECTION_MARKS) for line in lines_of(text)]
    labels = list(_labels(lines))
    openers = _openers(labels, _speakers(labels, lines))
    if not openers:
        raise NotAConversationError("No speaker labels found, such as 'User:', 'Assistant:', '用户：' or '客服：'.")
    above = lines[: openers[0].line]
    if len({label.speaker for label in openers}) == 1 and any(map(_LABELLED.match, above)):
        raise _more_than_a_title(above)  # it may be the other speaker's only message
    ends = [*(label.line for label in openers[1:]), len(lines)]
    utterances = [_utterance(label, lines[label.line + 1 : end]) for label, end in zip(openers, ends, strict=True)]
    return request_of(utterances, TimeReader([label.time for label in openers], order), title_warnings(above))


def opens_message(line: str) -> bool:
    """Whether the line starts with a known label, such as 'User:'."""
    return bool((match := _LABELLED.match(line)) and match["name"].strip().casefold() in LABELS)


def title_warnings(above: list[str]) -> tuple[str, ...]:
    """For the lines above the first message. A title is quoted, since it may be a message that lost its label."""
    worded = [line.strip() for line in above if _has_words(line)]
    if len(worded) > MOST_TITLES or not all(map(_TITLE.fullmatch, worded)):
        raise _more_than_a_title(above)
    return tuple(f"Left out a title above the first message: {line!r}." for line in worded)


def _more_than_a_title(above: list[str]) -> NotAConversationError:
    first = next(number for number, line in enumerate(above, 1) if _has_words(line))
    return NotAConversationError(
        f"Line {first}: the text before the first speaker's label (line {len(above) + 1}) is more than a "
        "title. Give it a label such as 'User:' or 'System:', or remove it."
    )


def _has_words(line: str) -> bool:
    return any(map(str.isalnum, line))


def _labels(lines: list[str]) -> Iterator[_Label]:
    """Every line outside fenced code that is shaped like the start of a message."""
    code = _fenced(lines)
    for number, line in enumerate(lines):
        if number not in code and (match := _LABELLED.match(line)):
            time, aside = match["time"] or match["bare_time"] or "", match["aside"] or ""
            if not time and _DATE_AND_TIME.search(aside):
                time, aside = aside, ""
            indent = len(match["indent"].expandtabs())
            name = " ".join(match["name"].split()).removesuffix(" said")  # as in a copy of ChatGPT's page
            yield _Label(number, indent, name, time, aside, line[match.end() :])


def _fenced(lines: list[str]) -> set[int]:
    """Only a bare fence closes a block, so one that is left open does not swallow the messages after it."""
    inside: set[int] = set()
    start = None
    for number, line in enumerate(lines):
        if start is not None and line.strip() == "```":
            inside.update(range(start + 1, number))
            start = None
        elif line.count("```") == 1 and _FENCE.search(line):
            start = number
    return inside


def _speakers(labels: list[_Label], lines: list[str]) -> set[str]:
    """Who speaks, as against words such as "Note:". Names count where no known labels take both sides."""
    known = set(LABELS)
    names = [label.speaker for label in labels if LABELS.get(label.speaker) != "system"]
    if {LABELS.get(name) for name in names} >= {"user", "assistant"}:
        return known
    timed = [label.speaker for label in labels if label.time]
    if len(set(timed)) > 1 and 2 * len(timed) > len(labels):
        return known | set(timed)
    counts = Counter(name for name in names if name not in _FIELDS)
    talk = [name for name in names if counts[name] > 1]
    changes = sum(one != other for one, other in pairwise(talk))
    if len(set(talk)) < 2 or 2 * changes < len(talk) or 2 * len(talk) < len(names):
        return known
    start = next(label.line for label in labels if counts[label.speaker] > 1)
    below = [label.speaker for label in labels if label.line >= start]
    one_line_each = len(below) == sum(map(_has_words, lines[start:]))
    return known | set(names if one_line_each and len(set(talk)) > 2 else talk)


def _openers(labels: list[_Label], speakers: set[str]) -> list[_Label]:
    """Where messages have times, anyone with a time is a speaker."""
    openers: list[_Label] = []
    for label in labels:
        if openers and label.indent > openers[0].indent + 1:
            continue
        timed = label.time and openers and openers[0].time
        # Within a chat, "System: Android 14" is a customer's text, and must not become the system prompt.
        quoted = LABELS.get(label.speaker) == "system" and openers and LABELS.get(openers[-1].speaker) != "system"
        if timed or (label.speaker in speakers and not quoted):
            openers.append(label)
    return openers


def _utterance(label: _Label, more: list[str]) -> Utterance:
    text = "\n".join([label.rest, *more]).strip().lstrip(DIRECTION_MARKS)
    return Utterance(label.line + 1, label.name, f"({label.aside}) {text}" if label.aside else text, label.time)
