"""Finding each date, month, year and relative time of a text, one by one."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import date, timedelta
from functools import cache

from recapper.recall.figures import Span, dashed_dates, full_dates, slashed_dates
from recapper.recall.named_time import MarkedText, NamedTime
from recapper.text.language import any_of, cues
from recapper.text.numbers import dates, month_named, months, numbers
from recapper.text.times import (
    Days,
    RelativeTime,
    days_around,
    relative_phrases,
    time_patterns,
    unit_named,
    weekday_names,
)

WEEK, MONTH, YEAR = 7, 31, 366  # the days within which a weekday, the day of a month and a date come again
_YEAR = re.compile(r"(?<![\d$#])(?<![a-z\d]-)(?:19|20)\d\d(?!\d)(?: ?年)?", re.IGNORECASE | re.ASCII)
_MORE_FIGURES = re.compile(r"[:.,]\d|%")
_WORD = re.compile(r"[A-Za-z]{3,9}")
_YEARS_BACK = 3  # that a date with no year may be
_YEARS_AHEAD = 5  # beyond which a number such as 2080 is no year

Found = Iterator[tuple[Span, NamedTime]]


def may_name_time(text: str) -> bool:
    """A quick test. Every time has a figure, a unit, or the name of a day or a month in it."""
    if _signs_of_time().search(text) or any(map(month_named, _WORD.findall(text))):
        return True
    return not text.isascii() and (any(months(text)) or any(dates(text)))


@cache
def _signs_of_time() -> re.Pattern[str]:
    words = (word for table in cues("times") for word in (*table["units"], *table.get("days", {}).values()))
    return any_of([*words, *weekday_names(), r"(?u:\d)"])


def mark_times(text: str, today: date) -> MarkedText:
    """The order matters, since each finder sees only what those before it have left."""
    marked = MarkedText(text)
    marked.mark(_full_dates(marked.text, today))
    years = _years_meant(marked.text, today)
    marked.mark((span, _date(days, years, is_sure)) for span, days, is_sure in slashed_dates(marked.text))
    marked.mark(_named_dates(marked.text, years, today))
    marked.mark(_days(marked.text, "sure_day", today))
    marked.mark(((start, end), _month(month, years, True)) for month, start, end in months(marked.text))
    marked.mark((span, _relative(each, today)) for span, each in _relative_phrases(marked.text, today))
    marked.mark((span, _date(days, years, is_sure)) for span, days, is_sure in dashed_dates(marked.text))
    marked.mark(_years(marked.text, today))
    marked.mark(_month_names(marked.text, years))
    marked.mark(_current(marked.text, today))
    marked.mark(_days(marked.text, "day", today))
    return marked


def _matches(name: str, text: str) -> Iterator[re.Match[str]]:
    return (match for pattern in time_patterns(name, text) for match in pattern.finditer(text))


def _years_meant(text: str, today: date) -> Collection[int]:
    """For a date that has no year beside it: those that the text names, or else the last few."""
    named = [time.readings[0] for _, time in _years(text, today)]
    relative = (each for _, readings in _relative_phrases(text, today) for each in readings)
    named += [each.days for each in relative if each.unit == "years" and each.form != "recent"]
    return {days.first.year for days in named} or range(today.year - _YEARS_BACK, today.year + 1)


def _years(text: str, today: date) -> Found:
    for match in (*_YEAR.finditer(text), *_matches("year", text)):
        digits = next((number.value for number in numbers(match[0])), "")
        if digits.isdecimal() and len(digits) in (2, 4):
            year = int(digits) if len(digits) == 4 else today.year // 100 * 100 + int(digits)
            if 1900 <= year <= today.year + _YEARS_AHEAD:
                yield match.span(), NamedTime([days_around(date(year, 1, 1), "years")], "years", is_sure=False)


def _full_dates(text: str, today: date) -> Found:
    for span, days, is_sure in full_dates(text, today):
        yield span, NamedTime([Days(day, day) for day in days], "dates", is_sure)


def _named_dates(text: str, years: Collection[int], today: date) -> Found:
    readings: dict[Span, set[tuple[int, int]]] = defaultdict(set)
    counts = [start for (start, _), each in _relative_phrases(text, today) if each[0].form == "ago"]
    for month, day, start, end in dates(text):
        if not any(start < count < end for count in counts):  # "March two years ago" is not 2 March.
            readings[start, end].add((month, day))
    return ((span, _date(days, years, True)) for span, days in readings.items())


def _date(days: set[tuple[int, int]], years: Collection[int], is_sure: bool) -> NamedTime:
    """`days` holds each month and day that it may be."""
    readings = [each for year in years for month, day in days for each in _if_real(year, month, day)]
    return NamedTime(readings, "dates", is_sure and bool(readings), YEAR, lambda day: (day.month, day.day) in days)


def _if_real(year: int, month: int, day: int) -> list[Days]:
    with suppress(ValueError):  # Not every year has a 29 February.
        return [days_around(date(year, month, day), "days")]
    return []


def _days(text: str, cue: str, today: date) -> Found:
    for match in _matches(cue, text):
        value = next(numbers(match[0])).value
        if value.isdecimal() and 1 <= int(value) <= MONTH and not _MORE_FIGURES.match(text, match.end()):
            yield match.span(), _day(int(value), today, is_sure=cue == "sure_day")


def _day(number: int, today: date, is_sure: bool) -> NamedTime:
    month = today if number <= today.day else today.replace(day=1) - timedelta(1)
    return NamedTime(_if_real(month.year, month.month, number), "dates", is_sure, MONTH, lambda day: day.day == number)


def _month_names(text: str, years: Collection[int]) -> Found:
    for word in _WORD.finditer(text):
        if month := month_named(word[0]):
            yield word.span(), _month(month, years, False)


def _month(month: int, years: Collection[int], is_sure: bool) -> NamedTime:
    readings = [days_around(date(year, month, 1), "months") for year in years]
    return NamedTime(readings, "months", is_sure, YEAR, lambda day: day.month == month)


def _relative_phrases(text: str, today: date) -> Iterator[tuple[Span, list[RelativeTime]]]:
    return ((span, readings) for span, readings in relative_phrases(text, today) if readings[0].form != "lasting")


def _relative(readings: list[RelativeTime], today: date) -> NamedTime:
    first = readings[0]
    if first.form == "recent" and first.unit != "weekends":
        return NamedTime([Days(min(each.reached for each in readings), today - timedelta(1))], "days")
    days = [each.days for each in readings]
    if first.form == "weekday":
        return NamedTime(days, "days", True, WEEK, lambda day: day.weekday() == first.reached.weekday())
    return NamedTime(days, first.unit)


def _current(text: str, today: date) -> Found:
    """Such as "the month", which is this one in "the start of the month"."""
    for match in _matches("this", text):
        if (unit := unit_named(match)) in ("weeks", "months", "years"):
            yield match.span(), NamedTime([days_around(today, unit)], unit, is_sure=False, is_current=True)
