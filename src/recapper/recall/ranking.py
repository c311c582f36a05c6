"""Scoring records against a query, by words and by meaning."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from recapper.recall.hits import Hit, NoteClasses, hit_of
from recapper.store.entries import Found
from recapper.store.index import Filter, Index
from recapper.text.terms import forms_of, terms

_MOST_TERMS = 48
_ENDS = 2000  # characters read at each end of a long query
_TYPICAL_SIZE = 150  # bytes, as stored
_SIZE_EFFECT = 0.25  # the power of its size that a longer record's score is divided by
_LONE = 0.4  # what a lone Chinese character is worth against a word
_MEANING = 0.5  # of the best score by words


@dataclass(frozen=True)
class Query:
    """What is searched for: its text, and its vector where there is an embedder."""

    text: str  # empty where a message only mentions something
    embedder: str = ""
    vector: list[float] | None = None
    speakers: frozenset[str] = frozenset()  # that it names. In a message, a name mostly addresses the other side
    mentioned: tuple[str, ...] = ()  # terms to search for besides those of its text

    @cached_property
    def words(self) -> list[str]:
        text = self.text if len(self.text) <= 2 * _ENDS else f"{self.text[:_ENDS]} {self.text[-_ENDS:]}"
        names = set(terms(" ".join(self.speakers)))
        found = [word for word in dict.fromkeys([*terms(text), *self.mentioned]) if word not in names] or sorted(names)
        if len(found) > _MOST_TERMS:
            found = [word for word in found if len(word) > 1]
        return found if len(found) <= _MOST_TERMS else found[: _MOST_TERMS // 2] + found[-_MOST_TERMS // 2 :]


class Postings(NamedTuple):
    """The newest records that have a word, and the word's weight by its rarity."""

    word: str
    weight: float
    records: list[int]


class Match:
    """A scored record. Most are never used, so it is parsed only when it is."""

    def __init__(self, row: Found, classes: NoteClasses, score: float = 0.0) -> None:
        self._classes = classes
        self.row, self.score, self.place = row, score, (row.name, row.position)

    @cached_property
    def hit(self) -> Hit:
        return hit_of(self.row, self._classes, self.score)


def scores(
    index: Index, query: Query, among: Filter, depth: int | None, width: int, known: Sequence[Postings] = ()
) -> dict[int, float]:
    """By record. Each word is followed back through `depth` records, which keeps the cost flat as the log grows.

    `known` has the words that have been looked up already.
    """
    found: dict[int, float] = defaultdict(float)
    lists = [each for each in known if each.word in query.words]
    missing = [word for word in query.words if all(word != each.word for each in lists)]
    lists = sorted([*lists, *weighed(index, missing, among, depth)], key=lambda each: _slight(each.word))
    for word, weight, records in lists:
        for record in found.keys() & records if _slight(word) and not _slight(lists[0].word) else records:
            found[record] += weight
    if query.vector:
        near = index.nearest(query.embedder, query.vector, among, width)
        scale, floor = _MEANING * max(found.values(), default=1), max(min(near.values(), default=0), 0)
        floor, top = floor if len(near) == width else 0, max(near.values(), default=0)
        for record, similarity in near.items():
            if similarity > floor:
                found[record] += scale * (similarity - floor) / (top - floor)
    return found


def batches(index: Index, classes: NoteClasses, scored: dict[int, float], size: int) -> Iterator[list[Match]]:
    """The records, the most promising first. A long one matches more by chance, so it scores less."""
    ranked = sorted(sorted(scored, reverse=True), key=scored.__getitem__, reverse=True)  # the newer of equals first
    for start in range(0, len(ranked), size):
        rows = index.rows(ranked[start : start + size])
        yield [
            Match(row, classes, scored[row.id] / max(len(row.body) / _TYPICAL_SIZE, 1) ** _SIZE_EFFECT) for row in rows
        ]


def weighed(index: Index, words: list[str], among: Filter, depth: int | None) -> Iterator[Postings]:
    """The postings of each word, in any form. A lone Chinese character says little, and is followed less far."""
    total = index.size()
    for lone, share in ((False, 1), (True, _LONE)):
        group, limit = [word for word in words if (len(word) == 1) == lone], depth and int(depth * share)
        forms = [form for word in group for form in forms_of(word)]
        found = dict(zip(forms, index.postings(forms, among, limit), strict=True))
        for word in group:
            records = _newest([found[form] for form in forms_of(word)], limit)
            spread = len(records) if len(records) != limit else max(len(records), total // 20)
            yield Postings(word, share * math.log(1 + (max(total - spread, 0) + 0.5) / (spread + 0.5)), records)


def best_share(index: Index, words: Sequence[Postings], among: Sequence[Postings]) -> float:
    """The most weight of these words that one record has, as a share of the weight of the words `among`."""
    by_record: dict[int, float] = defaultdict(float)
    for _, weight, records in words:
        for record in records:
            by_record[record] += weight
    rarest = rarest_weight(index)
    # Two Chinese characters that were never side by side are mostly the ends of two words.
    real = (each for each in among if each.records or each.word.isascii() or len(each.word) == 1)
    whole = sum(min(each.weight, rarest) for each in real)
    return max(by_record.values(), default=0) / max(whole, rarest)


def rarest_weight(index: Index) -> float:
    """The weight of a word that only one record has."""
    return math.log(1 + (max(index.size(), 2) - 0.5) / 1.5)


def _newest(lists: list[list[int]], limit: int | None) -> list[int]:
    return lists[0] if len(lists) == 1 else sorted(set().union(*lists), reverse=True)[:limit]


def _slight(word: str) -> bool:
    """A small number strengthens a match, and does not make one."""
    return len(word) <= 2 and word.isdigit()
