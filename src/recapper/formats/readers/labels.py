"""The lines of a transcript that are shaped like the start of a message."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from recapper.formats.readers.speakers import LABELS, has_title, role_of, states_side
from recapper.formats.readers.utterances import DATE_AND_CLOCK

LABELLED = re.compile(
    rf"""
    (?P<indent>\s*+) (?P<mark>\#{{1,6}}\s|[-*]\s)?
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
# Any other few words before a colon, as in "09:03 Tom, Billing:" or "【客服】小王：".
_LOOSE = re.compile(
    r"""
    (?P<indent>\s*+) (?![>"“「{|`]) (?P<mark>\#{1,6}\s|[-*•]\s|\d\d?[.)]\s|\d\d?、)?
    (?: (?P<time>\d\d?:\d\d(?::\d\d)?(?:\s?[AaPp][Mm]\b)?) \s++ (?:-\s)? )?
    (?P<bold>\*\*)? (?P<name>[^\s:：*=，。？！?!][^:：*=，。？！?!]{0,79}?) (?:\s(?P<aside>\d\d?:\d\d(?::\d\d)?))?
    (?:\*\*)? (?:：|:(?![\d/\\:])) (?:\*\*)?
    """,
    re.VERBOSE,
)


@dataclass(frozen=True, slots=True)
class Label:
    line: int  # from 0
    indent: int
    end: int  # the column after the colon
    mark: str  # of a list's item or a heading
    bold: bool
    name: str
    time: str
    aside: str
    rest: str
    loose: bool  # it has a shape that most labels do not

    @property
    def speaker(self) -> str:
        return self.name.casefold()

    @property
    def side(self) -> str | None:
        """The role of a known label."""
        return LABELS.get(self.speaker)

    @property
    def aside_is_role(self) -> bool:
        """As in 'Sara (agent):'."""
        return (states_side(self.aside) or has_title(self.aside)) and not role_of(self.name)


def labels_in(lines: list[str]) -> Iterator[Label]:
    """Every such line outside fenced code."""
    code = _fenced(lines)
    for number, line in enumerate(lines):
        if number not in code and (match := _match(line)):
            parts = match.groupdict("")
            time, aside = parts["time"] or parts.get("bare_time", ""), parts.get("aside", "")
            if not time and _DATE_AND_TIME.search(aside):
                time, aside = aside, ""
            name, rest = " ".join(parts["name"].split()), line[match.end() :]
            if name.casefold().removesuffix(" said") in LABELS or not rest:
                name = name.removesuffix(" said")  # as in a copy of ChatGPT's page
            yield Label(
                line=number,
                indent=len(parts["indent"].expandtabs()),
                end=match.end(),
                mark=parts["mark"].strip(),
                bold=bool(parts["bold"]),
                name=name,
                time=time,
                aside=aside,
                rest=rest,
                loose=match.re is _LOOSE and not aside,
            )


def _match(line: str) -> re.Match[str] | None:
    """The colon of a clock, as in 'Tom 10:32:', does not end a label."""
    usual, loose = LABELLED.match(line), _LOOSE.match(line)
    if usual and loose and loose.start("aside") < usual.end() < loose.end("aside"):
        return loose
    return usual or loose


def has_words(line: str) -> bool:
    return any(map(str.isalnum, line))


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
