"""Relative times, such as "last Friday" and 三天前, as the days that they may mean."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date, timedelta
from functools import cache
from typing import Any, NamedTuple

from dateutil.relativedelta import relativedelta

from recapper.memo import memoized
from recapper.text.language import HAN, cue, cues, fill
from recapper.text.numbers import dates, months, numbers, small_number, spelt_number

# Where two forms overlap, the earlier one is meant.
_FORMS = ("before_last", "weekday", "ago", "recent", "ahead", "shifted", "lasting")
_SIGNS = {"ago": (-1,), "recent": (-1,), "ahead": (1,), "lasting": (-1, 1)}
_UNITS = ("days", "workdays", "weekends", "weeks", "months", "years", "fortnights")  # in the order of the cues
_IN_DAYS = {"weeks": 7, "months": 30, "years": 365}
_EDGE = r"(?:(?<!\w)|(?!\w))"  # anywhere but inside a word of Latin letters
MARK = "[\ue000-\uf8ff]"  # a character that stands in a text for a time already read
_HAN = re.compile(f"[{HAN}]")
_FEW = range(2, 6)
_FRIDAY = 4


class Days(NamedTuple):
    """A run of days, with both ends included."""

    first: date
    last: date

    @property
    def length(self) -> int:
        return (self.last - self.first).days + 1

    def each(self) -> Iterator[date]:
        return (self.first + timedelta(n) for n in range(self.length))


class RelativeTime(NamedTuple):
    """One reading of a phrase.

    `form` is "weekday" for a weekday with no week, "recent" for a time that runs until now, and "lasting" for a bare
    length of time, which may name no date at all. `reached` is the very day that counting from today comes to.
    """

    days: Days
    unit: str
    form: str
    reached: date


def relative_times(text: str, today: date) -> Iterator[RelativeTime]:
    """Every reading of each relative time in a text that was written `today`."""
    return (reading for _, readings in relative_phrases(text, today) for reading in readings)


def relative_phrases(text: str, today: date) -> Iterator[tuple[tuple[int, int], list[RelativeTime]]]:
    """Where each relative time stands in the text, and its readings, the most literal first."""
    for form, match in _phrases(text):
        with suppress(OverflowError, ValueError):  # "5000 years ago" is outside the calendar.
            yield match.span(), list(_readings(form, match, today))


@memoized
def _phrases(text: str) -> Sequence[tuple[str, re.Match[str]]]:
    found: list[tuple[str, re.Match[str]]] = []
    for form, pattern in _patterns(_is_latin(text)):
        if matches := list(pattern.finditer(text)):
            found += [(form, match) for match in matches]
            text = pattern.sub(lambda match: "~" * len(match[0]), text)
    return found


def without_times(text: str) -> str:
    """The text with a space in place of each date, month and relative time."""
    spans = [(day.start, day.end) for day in dates(text)] + [(month.start, month.end) for month in months(text)]
    for start, end in spans:
        text = text[:start] + " " * (end - start) + text[end:]
    for _, pattern in _patterns(_is_latin(text)):
        text = pattern.sub(" ", text)
    return text


def days_around(day: date, unit: str) -> Days:
    """The calendar week, month or year that holds a day, or the weekend of its week."""
    monday = day - timedelta(day.weekday())
    match unit:
        case "weekends":
            return Days(monday + timedelta(5), monday + timedelta(6))
        case "weeks":
            return Days(monday, monday + timedelta(6))
        case "months":
            return Days(day.replace(day=1), day + relativedelta(day=31))
        case "years":
            return Days(date(day.year, 1, 1), date(day.year, 12, 31))
    return Days(day, day)


@cache
def weekday_names() -> list[str]:
    """A pattern for each day of the week, from Monday, in any language."""
    return ["|".join(spellings) for spellings in zip(*map(_weekday_names, cues("times")), strict=True)]


def _weekday_names(table: dict[str, Any]) -> list[str]:
    return [fill(table["name"], name=name) for name in table["weekdays"].split()]


def unit_named(match: re.Match[str]) -> str:
    """What the {unit} of a pattern matched, such as "weeks"."""
    return _meaning(match, "unit") or "days"


def _readings(form: str, match: re.Match[str], today: date) -> Iterator[RelativeTime]:
    if _meaning(match, "weekday"):
        return _weekday_readings(form, match, today)
    unit = unit_named(match)
    shift = "-2" if form == "before_last" else _meaning(match, "shift")
    steps = [int(shift)] if shift else [sign * count for sign in _SIGNS[form] for count in _counts(match)]
    if form == "ago" and not match["count"]:
        return _part_way(today, -0.5, unit)
    if form == "ago" and cue("numbers", "half").search(match[0]):
        return _part_way(today, steps[0] - 0.5, unit)
    if unit == "fortnights":
        unit, steps = "weeks", [2 * step for step in steps]
    days = (day for step in steps for day in _moved(today, step, unit))
    return (RelativeTime(days_around(day, unit), unit, form, day) for day in days)


def _part_way(today: date, steps: float, unit: str) -> Iterator[RelativeTime]:
    """Half a year leads to a month, half a month to about a week, and half of anything less to a day."""
    day = today + timedelta(int(steps * _IN_DAYS.get(unit, 1)))
    if unit == "years":
        day = today + relativedelta(months=int(12 * steps))
        yield RelativeTime(days_around(day, "months"), "months", "ago", day)
    elif unit == "months":
        yield RelativeTime(Days(day - timedelta(3), day + timedelta(3)), "weeks", "ago", day)
    else:
        yield RelativeTime(Days(day, day), "days", "ago", day)


def _weekday_readings(form: str, match: re.Match[str], today: date) -> Iterator[RelativeTime]:
    weekday, shift = int(_meaning(match, "weekday")), _meaning(match, "shift")
    if form == "before_last":
        days = [day - timedelta(weeks=1) for day in _weekdays(weekday, -1, today)]
    elif "count" in match.re.groupindex:
        latest = max(_weekdays(weekday, -1, today))
        form, days = "ago", [latest - timedelta(weeks=count - 1) for count in _counts(match)]
    elif week := _meaning(match, "later_shift") or (match.groupdict().get("week") and shift):
        form, days = "shifted", _weekdays(weekday, int(week), today)[:1]
    else:
        form, days = "shifted" if shift else "weekday", _weekdays(weekday, int(shift or 0), today)
    return (RelativeTime(Days(day, day), "days", form, day) for day in days)


def _weekdays(weekday: int, weeks: int, today: date) -> list[date]:
    """People differ on "next Friday": it is the first to come, or that of next week."""
    before = today - timedelta((today.weekday() - weekday) % 7 or 7)
    after = today + timedelta((weekday - today.weekday()) % 7 or 7)
    by_calendar = today + timedelta(weekday - today.weekday(), weeks=weeks)
    nearest = {-1: [before], 0: [before, after], 1: [after]}.get(weeks, [])
    return list(dict.fromkeys([by_calendar, *nearest]))


def _counts(match: re.Match[str]) -> list[int]:
    if match["few"]:
        return list(_FEW)
    return [int(number.value) for number in numbers(match["count"] or "")] or [1]


def _moved(day: date, steps: int, unit: str) -> list[date]:
    match unit:
        case "workdays":
            start = min(day.weekday(), _FRIDAY)
            return [day + timedelta(start - day.weekday() + steps + 2 * ((start + steps) // 5))]
        case "weekends" if steps == 0:  # "This weekend" may be the one just gone.
            return [day, day - timedelta(weeks=1)]
        case "weeks" | "weekends":
            return [day + timedelta(weeks=steps)]
        case "months":
            return [day + relativedelta(months=steps)]
        case "years":
            return [day + relativedelta(years=steps)]
    return [day + timedelta(steps)]


def _choice(field: str, meanings: Iterable[tuple[object, str]]) -> str:
    """A pattern with a group for each meaning, named so that `_meaning` can tell which one matched."""
    groups = (f"(?P<{field}__{str(meaning).replace('-', '_')}>{words})" for meaning, words in meanings)
    return f"(?:{'|'.join(groups)})"


def _meaning(match: re.Match[str], field: str) -> str:
    matched = (name for name, words in match.groupdict().items() if words and name.startswith(f"{field}__"))
    return next(matched, "").removeprefix(f"{field}__").replace("_", "-")


@cache
def _patterns(is_latin: bool) -> list[tuple[str, re.Pattern[str]]]:
    return [(form, pattern) for form in _FORMS for pattern in _compiled(form, is_latin, None)]


def time_patterns(name: str, text: str, nth: int | None = None) -> list[re.Pattern[str]]:
    """The cues of this name in every language that the text may be in, or only the nth of each language.

    A cue is a pattern or a list of them. It matches whole words, and an @ in it matches one `MARK`.
    """
    return _compiled(name, _is_latin(text), nth)


@cache
def _compiled(name: str, is_latin: bool, nth: int | None) -> list[re.Pattern[str]]:
    patterns = []
    for table in cues("times"):
        if is_latin and not table["weekdays"].isascii():
            continue
        listed = table.get(name, [])
        listed = [listed] if isinstance(listed, str) else listed
        for pattern in listed if nth is None else [listed[nth]]:
            words = fill(pattern, **_fields(table)).replace("@", MARK)
            patterns.append(re.compile(f"{_EDGE}(?:{words}){_EDGE}", re.IGNORECASE | re.ASCII))
    return patterns


def _is_latin(text: str) -> bool:
    return text.isascii() or not _HAN.search(text)


def _fields(table: dict[str, Any]) -> dict[str, str]:
    number = rf"(?:\d\d?[-–~到至])?(?:(?<![\d.,])\d{{1,3}}|{spelt_number()})"
    return {
        "count": f"(?P<count>(?P<few>{table['few']})|{table.get('one', '(?!)')}|{number})",
        "number": small_number(),
        "day": _choice("shift", table.get("days", {}).items()),
        "shift": _choice("shift", table["shifts"].items()),
        "later_shift": _choice("later_shift", table["shifts"].items()),
        "unit": _choice("unit", zip(_UNITS, table["units"], strict=False)),
        "weekday": _choice("weekday", enumerate(_weekday_names(table))),
    }
