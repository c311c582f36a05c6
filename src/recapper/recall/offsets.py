"""A time that is counted from another: "two days after Monday", "the Friday before 3 March", 上周五的前一天."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta
from itertools import count, islice

from dateutil.relativedelta import relativedelta

from recapper.recall.named_time import NamedTime
from recapper.text.numbers import numbers
from recapper.text.times import MARK, Days, days_around, unit_named, weekday_names

_FEW = 5  # the most that "a few days" or "the days" may be
_MOST = 366
_LENGTHS = {
    "weeks": relativedelta(weeks=1),
    "fortnights": relativedelta(weeks=2),
    "months": relativedelta(months=1),
    "years": relativedelta(years=1),
}
_WEEKDAYS = {"days": range(7), "workdays": range(5), "weekends": range(5, 6)}


def counted_from(anchor: NamedTime, match: re.Match[str]) -> NamedTime | None:
    """`match` is of a cue `offset`. Its groups: `on` counts forwards, `all` takes each step, and `s` is a plural."""
    groups, unit = match.groupdict(), unit_named(match)
    given = [int(each.value) for each in numbers(groups.get("count") or "") if each.value.isdecimal()]
    steps = max(given, default=_FEW if groups.get("few") or groups.get("s") else 1)
    if not 0 < steps <= _MOST:
        return None
    is_run = groups.get("all") is not None or bool(groups.get("few"))
    counts, sign = (1 if is_run else min(given, default=1), steps), 1 if groups["on"] else -1
    named = [day for day, name in enumerate(weekday_names()) if re.search(name, match[0], re.IGNORECASE)]
    weekdays = named or list(_WEEKDAYS.get(unit, ()))

    readings = []
    for days in anchor.readings:
        if days.length > 1 and is_run and unit == "days" and re.match(MARK, match[0]):
            part = list(days.each())[-steps:] if sign > 0 else list(days.each())[:steps]
            readings.append(Days(part[0], part[-1]))  # 三月的前三天 is the first three days of March.
            continue
        start = days.last if sign > 0 else days.first
        with suppress(OverflowError, ValueError):  # It lies outside the calendar.
            if weekdays:
                ends = [
                    next(islice((d for d in _from(start, sign) if d.weekday() in weekdays), n - 1, None))
                    for n in counts
                ]
            else:
                ends = [start + _LENGTHS[unit] * (sign * n) for n in counts]
            around = "weeks" if unit == "fortnights" else unit
            readings.append(Days(days_around(min(ends), around).first, days_around(max(ends), around).last))
    return NamedTime(readings, "years" if unit == "years" else "days")


def _from(day: date, sign: int) -> Iterator[date]:
    """The days after it, or those before it."""
    return (day + timedelta(sign * n) for n in count(1))
