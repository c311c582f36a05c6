"""The dates that a summary may give, since its source names them or they follow from its words."""

from dataclasses import dataclass, field
from datetime import date
from itertools import product

from dateutil.relativedelta import relativedelta

from recapper.text.language import cue
from recapper.text.numbers import dates, months, numbers
from recapper.text.times import Days, relative_times


@dataclass
class Calendar:
    """The dates that a source gives, outright or by a relative time. "Next month" gives a month, but no day in it."""

    weekdays: set[int] = field(default_factory=set)
    months: set[int] = field(default_factory=set)
    years: set[int] = field(default_factory=set)
    named: set[tuple[int, int]] = field(default_factory=set)  # month and day, given outright, so in any year
    derived: set[date] = field(default_factory=set)  # the days that follow from a date, so in one year

    def has_date(self, month: int, day: int, year: int | None) -> bool:
        derived = (each for each in self.derived if year in (None, each.year))
        return (month, day) in self.named or any((each.month, each.day) == (month, day) for each in derived)

    def has_day(self, number: float) -> bool:
        return any(day == number for _, day in self.named) or any(each.day == number for each in self.derived)

    def read(self, text: str, today: date | None) -> None:
        """Add the dates of a text that was said on this day, if that is known."""
        named = {(found.month, found.day) for found in dates(text)}
        named_months = {found.month for found in months(text)} | {month for month, _ in named}
        self.months |= named_months
        alone = {int(float(n.value)) for words in cue("grounding", "day").findall(text) for n in numbers(words)}
        near = [(today.month + step - 1) % 12 + 1 for step in (-1, 0, 1)] if today else range(1, 13)
        self.named.update(named, product({*near, *named_months}, alone))  # "The 5th" names no month.
        if today is None:
            return
        self._add(Days(today, today))
        for time in set(relative_times(text, today)):
            self._add(time.days)
        for month, day in named:
            self.weekdays.add((today + relativedelta(month=month, day=day)).weekday())
        self.years.update([today.year - 1, today.year + 1])  # "In May" or "last winter" may be in either.

    def _add(self, period: Days) -> None:
        self.years.update(day.year for day in period)
        if period.length <= 31:
            self.months.update(day.month for day in period)
            self.derived.update(period.each() if period.length <= 7 else period)
        if period.length <= 2:
            self.weekdays.update(day.weekday() for day in period)
