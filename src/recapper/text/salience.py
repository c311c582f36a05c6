"""Choosing what to quote: the pieces that add the most new terms for their size."""

import heapq
import math
import re
from collections import Counter as Tally
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import chain, filterfalse
from typing import NamedTuple

from recapper.memo import memoized
from recapper.text.language import cues
from recapper.text.terms import subject_of, terms

_NAME_OR_NUMBER = re.compile(r"(?<=[a-z,] )[A-Z][A-Za-z]+|\w*\d\w*", re.ASCII)
_LONGEST_FILLER = 200
_LONGEST_QUANTITY = 3  # digits


class Piece(NamedTuple):
    text: str
    tokens: int
    worth: float = 1.0


@memoized
def says_nothing(text: str) -> bool:
    """Whether it is only greeting, thanks or assent."""
    return len(text) <= _LONGEST_FILLER and bool(_only_filler().fullmatch(text))


def telling_terms(text: str) -> set[str]:
    """The terms that say what it is about, less those of greeting, thanks and assent."""
    courtesies = " ".join(filter(says_nothing, re.findall(r"\w+", text)))
    return set(filterfalse(says_nothing, subject_of(text) - subject_of(courtesies)))


def is_quantity(term: str) -> bool:
    """Two messages share a short number by chance. A longer one may be an order's or a room's."""
    return term.isdecimal() and len(term) <= _LONGEST_QUANTITY


def by_detail(pieces: Sequence[Piece], more_tokens: Callable[[int], float] = lambda index: 0) -> Iterator[int]:
    """Indexes, best first, where what is said once matters most, and names and numbers most of all.

    `more_tokens` gives what a piece costs besides its own. It is asked only of those that come near to being chosen.
    """

    def weigh(term: str, count: int, is_marked: bool) -> float:
        return (6 if is_marked else _unusual(term)) / math.sqrt(count)

    return _by_novelty(pieces, weigh, 1.0, more_tokens)


def by_theme(pieces: Sequence[Piece]) -> Iterator[int]:
    """Indexes, best first, where what the text keeps returning to matters most."""
    return _by_novelty(pieces, lambda _, count, marked: math.log1p(count) * (1.5 if marked else 1), 0.8, lambda _: 0)


@memoized
def _marked(text: str) -> list[str]:
    """The terms of its names and numbers."""
    return terms(" ".join(_NAME_OR_NUMBER.findall(text)))


@memoized
def _unusual(term: str) -> float:
    everyday = _everyday()
    return 1 if everyday.isdisjoint(term) else 0.05 if everyday.issuperset(term) else 0.25


def _by_novelty(
    pieces: Sequence[Piece],
    weigh: Callable[[str, int, bool], float],
    thrift: float,
    more_tokens: Callable[[int], float],
) -> Iterator[int]:
    """A piece's gain only falls as others are taken, so it is worked out again only when it reaches the top."""
    found = [set(terms(piece.text)) for piece in pieces]
    spread = Tally(chain.from_iterable(found))
    marked = {term for piece in pieces for term in _marked(piece.text)}
    weights = {term: weigh(term, count, term in marked) for term, count in spread.items()}
    covered: set[str] = set()

    def loss(i: int, more: float) -> float:
        new = math.fsum(map(weights.__getitem__, found[i] - covered))
        return -pieces[i].worth * (new + 0.01) / math.pow(pieces[i].tokens + more + 2, thrift)

    heap = [(loss(i, 0), -i) for i in range(len(pieces))]  # the later of two equals goes first
    heapq.heapify(heap)
    while heap:
        stale, minus_i = heapq.heappop(heap)
        if (fresh := loss(-minus_i, more_tokens(-minus_i))) > stale:
            heapq.heappush(heap, (fresh, minus_i))
        else:
            covered |= found[-minus_i]
            yield -minus_i


@cache
def _everyday() -> frozenset[str]:
    """The characters of everyday Chinese."""
    lists = (words for table in cues("words") for words in table.values())
    return frozenset(char for words in lists for char in words if not char.isascii())


@cache
def _only_filler() -> re.Pattern[str]:
    words = {word for table in cues("words") for name in ("stop", "filler") for word in table[name].split()}
    spaced = "|".join(sorted(word for word in words if word.isascii()))
    unspaced = "|".join(sorted((word for word in words if not word.isascii()), key=lambda word: (-len(word), word)))
    return re.compile(rf"(?:(?u:\W)|\b(?:{spaced})\b|{unspaced})*+", re.IGNORECASE | re.ASCII)
