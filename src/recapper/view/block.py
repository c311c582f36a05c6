"""The memory block. Sections take turns by weight, so room that one has no use for goes to the others."""

import heapq
from collections.abc import Sequence
from itertools import groupby

from recapper.notes.kind import Line, Section
from recapper.text.language import Language, label
from recapper.text.markup import enclose
from recapper.text.tokens import CountTokens

_MISSES = 12  # lines that do not fit, before a section gives up


def compose(offers: Sequence[Section], tag: str, room: int, language: Language, count: CountTokens) -> str:
    """At most `room` tokens, and empty if there is nothing to say."""
    order = {offer.heading: n for n, offer in enumerate(offers)}
    chosen = _choose(offers, _Selection(room - count(enclose(tag, label(language, "memory"))), language, count))

    def written() -> str:
        text = [label(language, "memory")]
        ordered = sorted(chosen, key=lambda pair: (order[pair[0]], pair[1].row, pair[1].column))
        for section, pairs in groupby(ordered, key=lambda pair: pair[0]):
            text.append(section)
            for _, group in groupby((line for _, line in pairs), key=lambda line: line.row):
                row = list(group)
                text.append(row[0].prefix + row[0].joint.join(line.text for line in row).rstrip(" ,，"))
        return enclose(tag, "\n".join(text)) if chosen else ""

    while chosen and (excess := count(written()) - room) > 0:
        while chosen and excess > 0:
            excess -= count(chosen.pop()[1].text)
    return written()


class _Selection:
    def __init__(self, room: int, language: Language, count: CountTokens) -> None:
        self._room, self._language, self._count = room, language, count
        self._opened: set[object] = set()  # the sections and rows that have a line
        self._costs: dict[tuple[str, Line], int] = {}

    @property
    def lines(self) -> list[tuple[str, Line]]:
        """Each with its section, in the order that they were taken."""
        return list(self._costs)

    def size(self, line: Line) -> int:
        return self._count(line.text.rstrip()) + 1

    def has(self, section: str, line: Line) -> bool:
        return bool(line.point) and any(other != section and line.point in held.text for other, held in self._costs)

    def take(self, section: str, line: Line) -> bool:
        count, opened = self._count, self._opened
        cost = count(line.text.rstrip())
        cost += count(line.joint.strip()) if (section, line.row) in opened else count(line.prefix.strip()) + 1
        cost += 0 if section in opened else count(section)
        needless = [(s, held) for s, held in self._costs if held.point and s != section and held.point in line.text]
        if cost > self._room + sum(self._costs[key] for key in needless):
            return False
        self._room += sum(self._costs.pop(key) for key in needless) - cost
        self._costs[section, line] = cost
        opened |= {section, (section, line.row)}
        return True


def _choose(offers: Sequence[Section], selection: _Selection) -> list[tuple[str, Line]]:
    misses = [0] * len(offers)
    queue: list[tuple[float, int, float, Line]] = []

    def offer_next(n: int, spent: float) -> None:
        if misses[n] < _MISSES and (line := next(offers[n].lines, None)):
            heapq.heappush(queue, (spent + selection.size(line) / offers[n].weight, n, spent, line))

    for n in range(len(offers)):
        offer_next(n, 0.0)
    while queue:
        after, n, before, line = heapq.heappop(queue)
        needless = selection.has(offers[n].heading, line)
        taken = not needless and selection.take(offers[n].heading, line)
        misses[n] += not (taken or needless)
        offer_next(n, after if taken else before)
    return selection.lines
