"""Joining the times of a text with each other and with the words around them: 上个月5号, "late May", "3 to 5 May"."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import date, timedelta
from functools import partial

from recapper.recall.named_time import MarkedText, NamedTime
from recapper.recall.offsets import counted_from
from recapper.recall.single_times import MONTH, WEEK, YEAR
from recapper.text.numbers import numbers
from recapper.text.times import MARK, Days, days_around, time_patterns

_DASHED = re.compile(f"{MARK} ?[-–—~] ?{MARK}")
_WITH_YEAR = re.compile(f"{MARK}-{MARK}")
# The start, the middle and the end of a period, as slices of its days.
_THIRDS = {
    "weeks": (slice(3), slice(1, 4), slice(3, None)),
    "months": (slice(10), slice(10, 20), slice(20, None)),
    "years": (slice(-275), slice(-245, -122), slice(-92, None)),
}
_LIES_IN = {WEEK: "weeks", MONTH: "months", YEAR: "years"}
_FIGURES = re.compile(r"\d+(?:[-/.]\d+)+")
_SUFFIXED = re.compile(r"\d[^\W\d]")  # 3rd, 3号
_FULL_YEAR = re.compile(r"\d{4}")
_HALF_A_YEAR = 183
_BESIDE = 50  # characters on each side of a time, in which a count from it may stand
_ARTICLE = 4  # characters that may come before the number of a day

Rule = Callable[[str], NamedTime | None]


class Joiner:
    """Each rule is given a stretch that one of its cues matched, and returns the one time that it names, if any."""

    def __init__(self, marked: MarkedText, today: date, looks_back: bool) -> None:
        self._marked, self._today, self._looks_back = marked, today, looks_back
        self._written = marked.words(marked.text)
        self._refused: set[str] = set()

    def join(self) -> None:
        self._judge()
        self._apply([*self._cues("inside"), _WITH_YEAR], self._inside)
        self._apply(self._cues("week"), self._week)
        for third in range(3):
            self._apply(self._cues("thirds", third), partial(self._third, third))
        self._apply(self._cues("last"), self._last)
        self._count_from_others()
        self._apply([*self._cues("range"), _DASHED], self._range)
        self._apply(self._cues("since"), self._since)
        self._place_days()

    def _cues(self, name: str, nth: int | None = None) -> list[re.Pattern[str]]:
        return time_patterns(name, self._written, nth)

    def _apply(self, patterns: list[re.Pattern[str]], rule: Rule) -> None:
        for pattern in patterns:
            position = 0
            while match := pattern.search(self._marked.text, position):
                time = None if self._refused.intersection(match[0]) else rule(match[0])
                if time:
                    self._marked.mark([(match.span(), time)])
                position = match.start() + (time is None)

    def _marks_in(self, cue: str) -> Iterator[tuple[str, NamedTime, str]]:
        for pattern in self._cues(cue):
            for match in pattern.finditer(self._marked.text):
                (mark,), (time,) = self._marked.marks(match[0]), self._marked.times(match[0])
                yield mark, time, self._marked.words(mark)

    def _judge(self) -> None:
        """The words beside a number show whether it is a date: "on 3/4" is, and "scored 7/12" is not."""
        likely = {mark for mark, _ in self._marked.sure_times()}
        vouched = set()
        for mark, time, words in self._marks_in("sure"):
            if _is_figures(words) or time.is_current:
                self._marked.revise(mark, replace(time, is_sure=bool(time.readings)))
                vouched.add(mark)
        for mark, time, words in self._marks_in("unsure"):
            is_day = time.cycle == MONTH and not (time.is_sure and words.isascii())  # "The 5th of" is a day.
            is_short_date = _is_figures(words) and not _FULL_YEAR.search(words)
            if (is_day or is_short_date) and mark not in likely & vouched:
                self._marked.revise(mark, replace(time, is_sure=False))
                self._refused.add(mark)

    def _count_from_others(self) -> None:
        """The words beside a time are read as they were written, since 前一天 alone was taken for yesterday."""
        marked = self._marked
        for pattern in self._cues("offset"):
            for mark, anchor in marked.sure_times():
                before, found, after = marked.text.partition(mark)
                before, after = marked.words(before[-_BESIDE:]), marked.words(after[:_BESIDE])
                match = pattern.search(before + found + after)
                if match and (time := counted_from(anchor, match)):
                    marked.absorb(mark, len(before) - match.start(), match.end() - len(before) - 1, time)

    def _place_days(self) -> None:
        """A day with no month beside it lies in one that the text names: "In March, what came on the 5th?"."""
        sure = self._marked.sure_times()
        days = [(mark, time) for mark, time in sure if time.cycle == MONTH]
        given = [(mark, time) for mark, time in sure if time.unit in ("months", "dates") and time.cycle != MONTH]
        if not days or not given:
            return
        months = {days_around(each.first, "months") for _, time in given for each in time.readings}
        for mark, day in days:
            self._marked.revise(mark, replace(day, readings=[each for month in months for each in day.within(month)]))
        for mark, time in given:
            if time.unit == "months":
                self._marked.revise(mark, replace(time, readings=[]))

    def _inside(self, text: str) -> NamedTime | None:
        """One time in a longer one, in either order: "Friday two weeks ago", 去年3月, "the week of 3 March"."""
        first, second = self._marked.times(text)
        if first.is_current and second.is_sure:
            return _around(second, first.unit)
        if second.is_current:
            return _around(first, second.unit) if first.unit == second.unit else _narrowed(first, second)
        return _narrowed(first, second) or _narrowed(second, first)

    def _week(self, text: str) -> NamedTime | None:
        """The nth or the last seven days of a month."""
        month = self._marked.times(text)[-1]
        if month.unit != "months":
            return None
        rest = self._marked.words(text.replace(self._marked.marks(text)[-1], ""))
        nth = next((int(number.value) for number in numbers(rest) if number.value.isdecimal()), 0)
        return _sliced(month, slice(7 * nth - 7, 7 * nth) if nth else slice(-7, None))

    def _third(self, third: int, text: str) -> NamedTime | None:
        (time,) = self._marked.times(text)
        return _sliced(time, _THIRDS[time.unit][third]) if time.unit in _THIRDS else None

    def _last(self, text: str) -> NamedTime | None:
        """In June, "last June" is not the one that has begun."""
        (time,) = self._marked.times(text)
        over = [days for days in time.readings if days.last < self._today]
        return replace(time, readings=over) if time.unit == "months" else None

    def _since(self, text: str) -> NamedTime | None:
        (time,) = self._marked.times(text)
        begun = [days.first for days in time.readings if days.first < self._today]
        if not time.is_sure or not begun or time.unit == "years":
            return None
        return NamedTime([Days(max(begun), self._today - timedelta(1))], "days")

    def _range(self, text: str) -> NamedTime | None:
        start, end = self._marked.times(text)
        start_words, end_words = map(self._marked.words, self._marked.marks(text))
        if start.cycle == MONTH and not start.is_sure:
            if not any(number.start <= _ARTICLE for number in numbers(end_words)):
                return None  # "3 to 5 March" is a range, and "room 3 - March 5" is not.
            if end.unit == "months" and end.cycle:
                start = _as_month(start)
        if not self._are_ends(start, end, f"{start_words} {end_words}"):
            return None
        with suppress(OverflowError):  # 0001-01-01 has no days before it.
            if spans := [days for days in _spans(start, end) if _is_likely(days, start, end)]:
                return NamedTime(spans, "days")
        return None

    def _are_ends(self, start: NamedTime, end: NamedTime, words: str) -> bool:
        if start.is_sure and end.is_sure:
            return "years" not in (start.unit, end.unit)
        if start.unit != end.unit or start.unit == "years":
            return False
        is_dated = bool(_SUFFIXED.search(words)) or start.cycle == end.cycle == YEAR
        return start.is_sure or end.is_sure or start.unit == "months" or (self._looks_back and is_dated)


def _is_figures(words: str) -> bool:
    return bool(_FIGURES.fullmatch(words))


def _around(time: NamedTime, unit: str) -> NamedTime | None:
    readings = [days_around(days.first, unit) for days in time.readings]
    is_longer = all(outer.last >= inner.last for outer, inner in zip(readings, time.readings, strict=True))
    return replace(time, readings=readings, unit=unit, is_sure=True, fits=None) if is_longer else None


def _narrowed(inner: NamedTime, outer: NamedTime) -> NamedTime | None:
    if inner.cycle == WEEK and outer.unit == "dates" and outer.is_sure:
        return outer  # "Friday, 14 March"
    if outer.unit != _LIES_IN.get(inner.cycle) or not (inner.is_sure or inner.unit == "months"):
        return None
    readings = [days for period in outer.readings for days in inner.within(period)]
    return NamedTime(readings, inner.unit, cycle=outer.cycle)


def _sliced(time: NamedTime, part: slice) -> NamedTime:
    parts = (list(days.each())[part] for days in time.readings)
    return NamedTime([Days(days[0], days[-1]) for days in parts if days], "days", cycle=time.cycle)


def _as_month(day: NamedTime) -> NamedTime:
    """The 2 of 2到4月 was first taken for a day."""
    months = {days.first.day for days in day.readings}
    return NamedTime([], "months", False, YEAR, lambda each: each.month in months)


def _spans(start: NamedTime, end: NamedTime) -> Iterator[Days]:
    """The end that says less is looked for from the one that says more."""
    if end.fits and end.cycle < (start.cycle or YEAR + 1):
        for first, _ in start.readings[: 1 if end.cycle == WEEK else None]:
            after = end.within(Days(first, first + timedelta(end.cycle + MONTH)))
            yield from (Days(first, days.last) for days in after[:1])
        return
    for first, last in end.readings:
        before = start.within(Days(first - timedelta(start.cycle), first)) if start.fits else start.readings
        if begun := [days.first for days in before if days.first < first]:
            yield Days(max(begun), last)


def _is_likely(days: Days, start: NamedTime, end: NamedTime) -> bool:
    """Not if its ends are the wrong way round, as in "moved from 7 March to 3 March" and "the 9th to the 2nd"."""
    if MONTH in (start.cycle, end.cycle) and days.first.month != days.last.month:
        return days.length <= MONTH // 2
    is_wrapped = YEAR in (start.cycle, end.cycle) and days.first.year != days.last.year
    return not is_wrapped or days.length <= _HALF_A_YEAR
