"""The memory block. Sections take turns by weight, so room that one has no use for goes to the others."""

import heapq
from collections.abc import Sequence
from itertools import groupby

from recapper.text.language import Language, label
from recapper.text.markup import enclose
from recapper.text.tokens import Counter
from recapper.view.sections import Line, Offer

_MISSES = 12  # lines that do not fit, before a section gives up


def compose(offers: Sequence[Offer], tag: str, room: int, language: Language, count: Counter) -> str:
    """At most `room` tokens, and empty if there is nothing to say."""
    order = {offer.section: n for n, offer in enumerate(offers)}
    chosen = _choose(offers, room - count(enclose(tag, label(language, "memory"))), language, count)

    def written() -> str:
        text = [label(language, "memory")]
        ordered = sorted(chosen, key=lambda pair: (order[pair[0]], pair[1].row, pair[1].column))
        for section, pairs in groupby(ordered, key=lambda pair: pair[0]):
            text.append(label(language, f"section_{section}"))
            for _, group in groupby((line for _, line in pairs), key=lambda line: line.row):
                row = list(group)
                text.append(row[0].prefix + row[0].joint.join(line.text for line in row).rstrip(" ,，"))
        return enclose(tag, "\n".join(text)) if chosen else ""

    while chosen and (excess := count(written()) - room) > 0:
        while chosen and excess > 0:
            excess -= count(chosen.pop()[1].text)
    return written()


def _choose(offers: Sequence[Offer], room: int, language: Language, count: Counter) -> list[tuple[str, Line]]:
    chosen: list[tuple[str, Line]] = []
    opened: set[object] = set()  # the sections and rows that have a line
    misses = [0] * len(offers)
    queue: list[tuple[float, int, Line]] = []

    def offer_next(n: int, turn: float) -> None:
        if misses[n] < _MISSES and (line := next(offers[n].lines, None)):
            heapq.heappush(queue, (turn + (count(line.text) + 1) / offers[n].weight, n, line))

    for n in range(len(offers) if room > 0 else 0):
        offer_next(n, 0.0)
    while queue:
        turn, n, line = heapq.heappop(queue)
        section = offers[n].section
        cost = count(line.text.rstrip())
        cost += count(line.joint.strip()) if (section, line.row) in opened else count(line.prefix.strip()) + 1
        cost += 0 if section in opened else count(label(language, f"section_{section}"))
        if cost <= room:
            room -= cost
            chosen.append((section, line))
            opened |= {section, (section, line.row)}
        else:
            misses[n] += 1
            turn -= (count(line.text) + 1) / offers[n].weight
        offer_next(n, turn)
    return chosen
