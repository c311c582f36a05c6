"""The days or the months that a question names, so that what was said then is found though no word matches."""

import unicodedata
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from recapper.recall.joined_times import Joiner
from recapper.recall.named_time import MarkedText
from recapper.recall.single_times import WEEK, mark_times, may_name_time
from recapper.store.index import Filter
from recapper.text.chinese import simplified
from recapper.text.language import cue
from recapper.text.times import Days, time_patterns

_TOLD_WITHIN = timedelta(days=3)
_MOST = 6
_REAL_YEARS = range(1000, 9000)  # some programs give the year 1 for a time that they do not know
_READ = 1000  # characters
_FEW_BYTES = 6  # of words beside the time in a question such as "And this week?"


class Period(NamedTuple):
    since: datetime
    until: datetime

    def prolonged(self) -> "Period":
        """With the days after it, since what happened is often told a little later."""
        return Period(self.since, self.until + _TOLD_WITHIN)

    def within(self, among: Filter) -> Filter:
        return replace(among, since=self.since, until=self.until)


def periods_named(text: str, now: datetime) -> list[Period]:
    """Each that the text may mean, the latest first. They end by yesterday, since today singles nothing out.

    One that is not over counts only if the text looks back, as "What should I cook this week?" does not.
    """
    if now.year not in _REAL_YEARS:
        return []
    text, today = _plain(text[:_READ])[:_READ], now.date()
    if not may_name_time(text):
        return []
    marked = _read(text, today)
    begun = {days for days in _meant(marked, today) if days.first < today}
    over = {days for days in begun if days.last < today}
    if over != begun and (_looks_back(text) or _is_bare(marked)):
        over |= {Days(days.first, today - timedelta(1)) for days in begun - over}
    return [
        Period(datetime.combine(first, time.min, now.tzinfo), datetime.combine(last, time.max, now.tzinfo))
        for first, last in sorted(over, reverse=True)[:_MOST]
    ]


def _plain(text: str) -> str:
    return simplified(unicodedata.normalize("NFKC", text))


def _read(text: str, today: date) -> MarkedText:
    marked = mark_times(text, today)
    if marked.marks(marked.text):
        Joiner(marked, today, _looks_back(text)).join()
    return marked


def _meant(marked: MarkedText, today: date) -> list[Days]:
    """A whole year is too long to single anything out. This one so far counts if nothing shorter is named."""
    times = [each for _, each in marked.sure_times()]
    if any(each.unit == "dates" for each in times):
        times = [each for each in times if each.cycle != WEEK]  # The weekday is that of the date.
    shorter = [each for each in times if each.unit != "years"]
    if shorter:
        return [days for each in shorter for days in each.readings]
    return [days for each in times for days in each.readings if days.last >= today]


def _is_bare(marked: MarkedText) -> bool:
    return len("".join(filter(str.isalpha, marked.without_times())).encode()) <= _FEW_BYTES


def _looks_back(text: str) -> bool:
    return any(pattern.search(text) for pattern in (cue("facts", "looks_back"), *time_patterns("past", text)))
