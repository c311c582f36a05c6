"""Dates in figures alone, such as 3/14/25 and 14/3, told apart from fractions, scores and versions."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date

from recapper.text.language import language_of
from recapper.text.terms import forms_of, terms
from recapper.text.times import time_patterns

_WITH_YEAR = re.compile(
    r"(?<![a-su-z\d./$#])(\d{4}|\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d?)(?![a-su-z\d%]|\2\d)", re.IGNORECASE
)
_WITH_SLASH = re.compile(r"(?<![\w./:$#])(\d\d?)/(\d\d?)(?![\w/%]|\.\d)", re.ASCII)
_WITH_DASH = re.compile(r"(?<![\w./:$#-])(\d\d?)-(1[3-9]|[23]\d)(?![\w/:%-]|\.\d)", re.ASCII)
_NEXT_WORD = re.compile(r"[ -]([a-z]+)\b")
# Verbs, adverbs and times by their endings, and the function words that are no stop words.
_NO_NOUN = re.compile(r"(?:[^e]ed|ly|ing|night|noon|day)$|^(?:last|next|around|near|via|without|till|since)$")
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
    """Each such as 3/14: where it stands, its month and day either way round, and whether it is unlike a fraction.

    One that stands where only a ratio can has no month and day.
    """
    for match in _WITH_SLASH.finditer(text):
        above, below = int(match[1]), int(match[2])
        is_day_first = above > 12 and language_of(text) == "zh"  # Chinese puts the month first.
        is_fraction = (below in _DENOMINATORS and (above <= below or is_day_first)) or match[0] == "24/7"
        is_padded = any(part[0] == "0" for part in match.groups())
        is_ratio = below in _DENOMINATORS and not is_padded and _describes_noun(text, *match.span())
        yield match.span(), set() if is_ratio else {(above, below), (below, above)}, is_padded or not is_fraction


def _describes_noun(text: str, start: int, end: int) -> bool:
    """As in "a 16/9" and "3/4 inch". What follows a date is a function word, a verb, an adverb, a name or a time."""
    before = text[:start].rsplit(None, 1)[-1:]
    if any(article.fullmatch(word) for word in before if not word.isupper() for article in time_patterns("one", word)):
        return True
    if not (after := _NEXT_WORD.match(text, end)) or _NO_NOUN.search(after[1]):
        return False
    return any(len(forms_of(term)) == 1 for term in terms(after[1]))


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
