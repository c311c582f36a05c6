"""What the newest user message needs from outside the window.

An answer often lacks the words of its question, so a message also scores for its neighbours, for the sitting that it
is part of, and for being by the speaker or from the month that the question names.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from recapper.messages import Entry
from recapper.recall.hits import Hit, hit_of
from recapper.recall.ranking import Query, batches, scores
from recapper.store.index import Filter, Index
from recapper.text.numbers import month_named
from recapper.text.terms import terms

_DEPTH = 200
_NEIGHBOURS = {-2: 0.15, -1: 0.3, 1: 0.5, 2: 0.25}
_SITTING, _SPEAKER, _MONTH = 0.3, 1.0, 1.0
_FAINTEST = 0.12  # of the best score
_MONTH_IN = re.compile(r"\b([A-Z][a-z]{2,8})\b|(\d{1,2})\s*月|\b\d{4}-(\d\d)\b")

Place = tuple[str, int]


def relevant(index: Index, query: Query, through: int, width: int, speakers: Iterable[str]) -> list[Hit]:
    """Best first. `width` is about as many as there is room for."""
    named = (name for name in speakers if not set(terms(name)).isdisjoint(query.words))
    query = replace(query, speakers=frozenset(named))
    among = Filter(("log", "episode"), through=through)
    found = next(batches(index, scores(index, query, among, _DEPTH, 2 * width), 2 * width), [])
    matched = {(hit.conversation, hit.position): hit for hit in found if isinstance(hit.record, Entry)}
    spread = _spread(matched.values())
    promising = sorted(spread, key=spread.__getitem__, reverse=True)[: 2 * width]
    hits = [*matched.values(), *_fetch(index, (place for place in promising if place not in matched), through)]

    sittings: dict[object, float] = defaultdict(float)
    for hit in matched.values():
        sittings[_sitting(hit)] = max(sittings[_sitting(hit)], hit.score)
    months = {int(a or b or month_named(word) or 0) for word, a, b in _MONTH_IN.findall(query.text[:1000])}
    for hit in hits:
        hit.score = spread[hit.conversation, hit.position] + _SITTING * sittings[_sitting(hit)]
        hit.score *= 1 + _SPEAKER * (hit.speaker in query.speakers)
        hit.score *= 1 + _MONTH * bool(hit.time and hit.time.month in months)
    episodes = [hit for hit in found if hit.kind == "episode"]
    hits += [replace(hit, score=hit.score * (1 + getattr(hit.record, "importance", 0))) for hit in episodes]
    hits.sort(key=lambda hit: (-hit.score, -hit.position))
    return [hit for hit in hits if hit.score >= _FAINTEST * hits[0].score]


def _spread(hits: Iterable[Hit]) -> dict[Place, float]:
    spread: dict[Place, float] = defaultdict(float)
    for hit in hits:
        for offset, share in {0: 1, **_NEIGHBOURS}.items():
            spread[hit.conversation, hit.position + offset] += share * hit.score
    return spread


def _fetch(index: Index, places: Iterable[Place], through: int) -> list[Hit]:
    wanted: dict[str, list[int]] = defaultdict(list)
    for conversation, position in places:
        wanted[conversation].append(position)
    return [hit_of(row) for name, positions in wanted.items() for row in index.entries(name, positions, through)]


def _sitting(hit: Hit) -> object:
    return hit.conversation, hit.time.date() if hit.time else hit.position // 20
