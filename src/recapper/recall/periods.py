"""The days or the months that a question names, so that what was said then is found though no word matches."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from recapper.text.chinese import simplified
from recapper.text.language import cue
from recapper.text.numbers import dates, months, numbers
from recapper.text.times import Days, RelativeTime, days_around, relative_times, without_times

_YEAR = re.compile(r"(?<![\d$#-])(?:19|20)\d\d(?!\d)")
_YEARS_BACK = 3  # that a date with no year may be
_TOLD_WITHIN = timedelta(days=3)
_MOST = 6
_READ = 1000  # characters


class Period(NamedTuple):
    since: datetime
    until: datetime

    def prolonged(self) -> "Period":
        """With the days after it, since what happened is often told a little later."""
        return Period(self.since, self.until + _TOLD_WITHIN)


def periods_named(text: str, now: datetime) -> list[Period]:
    """Each that the text may mean, the latest first. Only those that are over: today singles nothing out."""
    text, today = simplified(unicodedata.normalize("NFKC", text[:_READ])), now.date()
    relative = [each for each in relative_times(text, today) if each.form != "lasting"]
    named = set(_calendar_days(text, today, relative)) or {each.days for each in relative if each.unit != "years"}
    over = sorted((days for days in named if days.last < today), reverse=True)[:_MOST]
    return [
        Period(datetime.combine(first, time.min, now.tzinfo), datetime.combine(last, time.max, now.tzinfo))
        for first, last in over
    ]


def without_periods(text: str) -> str:
    """The text, in plain and simplified characters, with spaces in place of its dates and relative times."""
    text = simplified(unicodedata.normalize("NFKC", text))
    return cue("times", "day_alone").sub(" ", without_times(text))


def _calendar_days(text: str, today: date, relative: list[RelativeTime]) -> Iterator[Days]:
    """Those named by a month or a day of one. A relative time may give the rest, as in 去年3月 and 上个月5号."""
    years = {int(year) for year in _YEAR.findall(text)}
    years |= {each.days.first.year for each in relative if each.unit == "years"}
    years = years or set(range(today.year - _YEARS_BACK, today.year + 1))
    exact = {(year, found.month, found.day) for found in dates(text) for year in years}
    whole_months = {date(year, found.month, 1) for found in months(text) for year in years}
    for words in () if exact else cue("times", "day_alone").findall(text):
        given = whole_months | {each.days.first for each in relative if each.unit == "months"}
        for day in (int(float(number.value)) for number in numbers(words)):
            latest = today if day <= today.day else today.replace(day=1) - timedelta(1)
            exact |= {(month.year, month.month, day) for month in given or [latest]}
    for year, month, day in exact:
        with suppress(ValueError):  # Not every year has a 29 February.
            yield days_around(date(year, month, day), "days")
    if not exact:
        yield from (days_around(month, "months") for month in whole_months)
