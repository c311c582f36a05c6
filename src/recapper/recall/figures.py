"""Dates in figures alone, such as 3/14/25 and 14/3, told apart from fractions, scores and versions."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date

from recapper.text.language import language_of

_WITH_YEAR = re.compile(
    r"(?<![a-su-z\d./$#])(\d{4}|\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d?)(?![a-su-z\d%]|\2\d)", re.IGNORECASE
)
_WITH_SLASH = re.compile(r"(?<![\w./:$#])(\d\d?)/(\d\d?)(?![\w/%]|\.\d)", re.ASCII)
_WITH_DASH = re.compile(r"(?<![\w./:$#-])(\d\d?)-(1[3-9]|[23]\d)(?![\w/:%-]|\.\d)", re.ASCII)
_DENOMINATORS = {*range(1, 11), 16, 20}  # those of everyday fractions and ratings
_NEAR = range(-3, 2)  # the years from now that two figures most likely mean

Span = tuple[int, int]


def full_dates(text: str, today: date) -> Iterator[tuple[Span, list[date], bool]]:
    """Each date with a year: where it stands, the days that it may be, and whether it looks like nothing else."""
    for match in _WITH_YEAR.finditer(text):
        first, separator, middle, last = match.groups()
        year_first = _dates([(first, middle, last)], today)
        year_last = _dates([(last, first, middle), (last, middle, first)], today)
        if len(first) == 4 or len(last) == 4:
            yield match.span(), year_first if len(first) == 4 else year_last, True
            continue
        usual = year_last if language_of(text) == "en" else year_last + year_first  # Chinese puts the year first.
        near = [day for day in usual if day.year - today.year in _NEAR]
        near = near or [day for day in year_first if day.year - today.year in _NEAR]
        if days := near or (usual if separator == "/" else []):
            yield match.span(), days, separator != "." or first[0] == "0" or middle[0] == "0"


def slashed_dates(text: str) -> Iterator[tuple[Span, set[tuple[int, int]], bool]]:
    """Each such as 3/14: where it stands, its month and day either way round, and whether it is unlike a fraction."""
    for match in _WITH_SLASH.finditer(text):
        above, below = int(match[1]), int(match[2])
        is_fraction = (above <= below and below in _DENOMINATORS) or match[0] == "24/7"
        is_padded = any(part[0] == "0" for part in match.groups())
        yield match.span(), {(above, below), (below, above)}, is_padded or not is_fraction


def dashed_dates(text: str) -> Iterator[tuple[Span, set[tuple[int, int]], bool]]:
    """Each such as 3-14, which is more often a score or a range."""
    return ((match.span(), {(int(match[1]), int(match[2]))}, False) for match in _WITH_DASH.finditer(text))


def _dates(orders: list[tuple[str, str, str]], today: date) -> list[date]:
    found = []
    for year, month, day in orders:
        with suppress(ValueError):
            if len(year) > 1:
                century = 0 if len(year) == 4 else today.year // 100 * 100
                found.append(date(century + int(year), int(month), int(day)))
    return found
