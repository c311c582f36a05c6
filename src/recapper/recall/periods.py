"""The day or the month that a question names, so that what was said then is found though no word matches."""

import re
from datetime import datetime, timedelta
from typing import NamedTuple

from dateutil.relativedelta import relativedelta

from recapper.text.numbers import dates, months

_YEAR = re.compile(r"(?<![\d$#-])(?:19|20)\d\d(?!\d)")
_TOLD_WITHIN = timedelta(days=3)  # what happened is often told a little later
_READ = 1000  # characters


class Period(NamedTuple):
    since: datetime
    until: datetime


def period_named(text: str, now: datetime) -> Period | None:
    """Only one that is over: today, or this month, singles nothing out. With no year, it is the latest."""
    text = text[:_READ]
    date = next(dates(text), None)
    if not (month := date.month if date else next((named.month for named in months(text)), None)):
        return None
    day, given = date.day if date else 1, _YEAR.search(text)
    year = int(given[0]) if given else now.year - ((month, day) > (now.month, now.day))
    since = datetime(year, month, 1, tzinfo=now.tzinfo) + timedelta(days=day - 1)
    until = since + (relativedelta(days=1) if date else relativedelta(months=1))
    return Period(since, until + _TOLD_WITHIN) if until <= now else None
