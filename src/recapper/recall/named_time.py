"""A time that a text names, and a text in which each such time is one character, so that patterns can join them."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import date
from itertools import groupby

from recapper.text.times import MARK, Days

_MARK = re.compile(MARK)
_FIRST_MARK = 0xE000


@dataclass(frozen=True)
class NamedTime:
    """`unit` is that of a relative time, or "dates" for a day that is named by its number.

    A time that recurs, such as "Friday" or "March", comes again within `cycle` days, on the days that it `fits`.
    One that is not sure, such as "may" or 3/4, counts only if the words around it show that it is a time.
    """

    readings: list[Days]
    unit: str
    is_sure: bool = True
    cycle: int = 0
    fits: Callable[[date], bool] | None = None
    is_current: bool = False  # "the week", which is this one unless the words around it name another

    def within(self, period: Days) -> list[Days]:
        """Each time that it comes in a period."""
        runs = (list(days) for is_fit, days in groupby(period.each(), self.fits) if is_fit)
        return [Days(run[0], run[-1]) for run in runs] if self.fits else []


class MarkedText:
    def __init__(self, text: str) -> None:
        self.text = _MARK.sub(" ", text)
        self._times: dict[str, NamedTime] = {}
        self._words: dict[str, str] = {}

    def mark(self, found: Iterable[tuple[tuple[int, int], NamedTime]]) -> None:
        """Put a mark in place of each stretch. Of two that overlap, the first to begin or else the longer is kept."""
        pieces, done = [], 0
        for (start, end), time in sorted(found, key=lambda each: (each[0][0], -each[0][1])):
            if start >= done:
                mark = chr(_FIRST_MARK + len(self._times))
                self._times[mark], self._words[mark] = time, self.words(self.text[start:end])
                pieces += [self.text[done:start], mark]
                done = end
        self.text = "".join(pieces) + self.text[done:]

    def absorb(self, mark: str, before: int, after: int, time: NamedTime) -> None:
        """Put one mark in place of a mark and of so many characters on each side, counted as they were written."""
        start = self.text.index(mark)
        end = start + 1
        while before > 0:
            start -= 1
            before -= len(self.words(self.text[start]))
        while after > 0:
            after -= len(self.words(self.text[end]))
            end += 1
        self.mark([((start, end), time)])

    def marks(self, text: str) -> list[str]:
        return _MARK.findall(text)

    def times(self, text: str) -> list[NamedTime]:
        return [self._times[mark] for mark in self.marks(text)]

    def sure_times(self) -> list[tuple[str, NamedTime]]:
        return [(mark, self._times[mark]) for mark in self.marks(self.text) if self._times[mark].is_sure]

    def words(self, text: str) -> str:
        """A part of the text as it was written."""
        return _MARK.sub(lambda mark: self._words[mark[0]], text)

    def revise(self, mark: str, time: NamedTime) -> None:
        self._times[mark] = time

    def without_times(self) -> str:
        return _MARK.sub(lambda mark: " " if self._times[mark[0]].is_sure else self._words[mark[0]], self.text)
