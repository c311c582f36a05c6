"""Composing the memory block. Sections take turns by weight, so room that one has no use for goes to the others."""

import heapq
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from recapper.notes.kind import Line, Section
from recapper.text.language import Language, hanging, label
from recapper.text.markup import enclose
from recapper.text.own_words import GAP
from recapper.text.sentences import squeeze
from recapper.text.tokens import CountTokens

_MISSES = 12  # lines that do not fit, before a section gives up
_DAY_TOKENS = 8


class Block(NamedTuple):
    text: str  # empty if there is nothing to say
    incomplete: list[Section]  # the sections that come first, where some of their lines did not fit


class _Placed(NamedTuple):
    section: int  # its number
    heading: str
    line: Line

    @property
    def key(self) -> tuple[str, int, int]:
        return self.heading, self.line.row, self.line.column


def compose(
    sections: Sequence[Section], tag: str, title: str, room: int, most: int, language: Language, count: CountTokens
) -> Block:
    """At most `room` tokens. Only the sections that come first may make it longer, up to `most`."""
    selection = _Selection(sections, count, used=count(enclose(tag, title)))
    wanted = {number: list(section.lines) for number, section in enumerate(sections) if section.first}
    for number, lines in wanted.items():
        for line in lines:
            selection.take(number, line, most)
    limit = min(max(room, selection.used + room // 2 * bool(selection.groups)), most)
    _take_turns(sections, selection, limit)

    groups = selection.groups
    totals = {number: each.total or len(wanted.get(number, ())) for number, each in enumerate(sections)}

    def written(totals: dict[int, int], with_empty: bool = False) -> str:
        return _written(groups, _left_out(sections, totals, groups), with_empty, tag, title, language)

    def trim(totals: dict[int, int], kept: int) -> bool:
        """Drop the lines that were taken last, down to `kept` groups. Returns whether the block then fits."""
        while (excess := count(written(totals)) - limit) > 0 and len(groups) > kept:
            while excess > 0 and len(groups) > kept:
                excess -= sum(count(placed.line.text) for placed in groups.pop()) or 1
        return excess <= 0

    if not trim(totals, kept=sum(group[0].section in wanted for group in groups)):
        totals = {number: totals[number] for number in wanted}  # No pin or rule gives way to another section's count.
        trim(totals, kept=0)

    text, fuller = written(totals), written(totals, with_empty=True)
    shown = {placed.key for group in groups for placed in group}
    incomplete = [
        sections[n] for n, lines in wanted.items() if any(selection.placed(n, line).key not in shown for line in lines)
    ]
    return Block(fuller if fuller != text and count(fuller) <= limit else text, incomplete)


def _left_out(sections: Sequence[Section], totals: dict[int, int], groups: list[list[_Placed]]) -> dict[str, int]:
    """Every heading in order, with the number of its counted items that are not shown."""
    shown = Counter(placed.section for group in groups for placed in group)
    left_out = dict.fromkeys((section.heading for section in sections), 0)
    for number, total in totals.items():
        if sections[number].first or sections[number].weight > 0:
            left_out[sections[number].heading] += max(total - shown[number], 0)
    return left_out


class _Selection:
    """The lines that are chosen so far, and about what they take."""

    def __init__(self, sections: Sequence[Section], count: CountTokens, used: int) -> None:
        self.used = used
        self.groups: list[list[_Placed]] = []  # each is one line with those that it needs, in the order of taking
        self._sections, self._count = sections, count
        self._paid: set[object] = set()  # headings, days, rows and lines

    def placed(self, section: int, line: Line) -> _Placed:
        return _Placed(section, self._sections[section].heading, line)

    def take(self, section: int, line: Line, limit: int) -> bool:
        """Take a line with all that it needs, if they fit."""
        group = {placed.key: placed for placed in (self.placed(section, each) for each in (line, *line.needs))}
        costs = {
            part: cost for placed in group.values() for part, cost in self._parts(placed) if part not in self._paid
        }
        if self.used + sum(costs.values()) > limit:
            return False
        self.used += sum(costs.values())
        self._paid |= costs.keys()
        if new := [placed for key, placed in group.items() if key in costs]:
            self.groups.append(new)
        return True

    def _parts(self, placed: _Placed) -> Iterator[tuple[object, int]]:
        _, heading, line = placed
        yield heading, self._count(heading) + 1
        yield (heading, line.row), self._count(line.prefix.strip())
        yield placed.key, self._count(line.text) + 1 + line.is_message
        if line.day:
            yield (heading, line.day), _DAY_TOKENS


def _take_turns(sections: Sequence[Section], selection: _Selection, limit: int) -> None:
    """The section that has spent least for its weight goes next."""
    offers = [iter(() if section.first else section.lines) for section in sections]
    misses = [0] * len(sections)
    waiting: list[tuple[float, int, float, Line]] = []

    def offer(spent: float, number: int) -> None:
        if misses[number] < _MISSES and (line := next(offers[number], None)):
            heapq.heappush(waiting, (spent + len(line.text) / 4 / sections[number].weight, number, spent, line))

    for number, section in enumerate(sections):
        if section.weight > 0:
            offer(0.0, number)
    while waiting:
        _, number, spent, line = heapq.heappop(waiting)
        before = selection.used
        misses[number] += not selection.take(number, line, limit)
        offer(spent + (selection.used - before) / sections[number].weight, number)


def _written(
    groups: list[list[_Placed]], left_out: dict[str, int], with_empty: bool, tag: str, title: str, language: Language
) -> str:
    """`with_empty` adds the headings that have nothing but the count of what is left out."""
    placed = sorted((each for group in groups for each in group), key=lambda each: each.key)
    shown = {
        heading: [each.line for each in members] for heading, members in groupby(placed, lambda each: each.heading)
    }
    text: list[str] = []
    for heading, more in left_out.items():
        if heading in shown or (more and with_empty):
            text += [heading, *_rows(shown.get(heading, []), language)]
            if more:
                text.append(label(language, "more" if heading in shown else "none_shown", count=more))
    return enclose(tag, "\n".join([title, *text])) if text else ""


def _rows(lines: list[Line], language: Language) -> Iterator[str]:
    """A line's later lines are indented, so that nothing in its text can pass for another line or a heading."""
    day = None
    rows = {row: list(members) for row, members in groupby(lines, key=lambda line: line.row)}
    for row, (first, *rest) in rows.items():
        if first.day != day:
            day = first.day
            yield f"[{day or label(language, 'undated')}]"
        prefix = first.prefix if first.prefix.isprintable() else squeeze(first.prefix) + " "
        yield prefix + hanging("; ".join(line.text for line in (first, *rest)))
        if first.is_message and row + 1 not in rows:
            yield GAP
