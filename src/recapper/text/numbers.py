"""Numbers and dates, so that one spelling can be compared with another: 120, 120.00 and 一百二十 are equal."""

import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

from dateutil.parser import parserinfo

from recapper.text.language import any_of, cue, cues, fill

_DIGITS = r"\d{1,3}(?:,\d{3}){1,8}(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?"
_CONTINENTAL = re.compile(r"(?<![\d.,])(?:\d{1,3}(?:[. ]\d{3}){1,4}(?:,\d\d?)?|\d+,\d\d?)(?![.,]?\d)")
_MONTHS = {name.lower(): month for month, names in enumerate(parserinfo.MONTHS, 1) for name in names}
_LONGEST_AMOUNT = 24
_DATES_IN_FIGURES = (
    r"(?<=\d{4}[-/.]){mm}[-/.]{dd}(?!\d)",
    r"(?<![\d/.-]){mm}[/.-]{dd}(?=[/.-]\d{4}\b)",
    r"(?<![\d/.-]){dd}[/.-]{mm}(?=[/.-]\d{4}\b)",
    r"(?<![\w/.:-])(?=0\d-\d\d|1\d-0\d){mm}-{dd}(?![\w:-])",
)
_MONTH_IN_FIGURES = r"\b(?:19|20)\d\d-(\d\d)\b"
_PAIRS = (r"{mm}/{dd}(?![\w/])", r"{dd}/{mm}(?![\w/])")


class Number(NamedTuple):
    """`value` is plain digits. It keeps the leading zeros of a code such as 0123."""

    value: str
    start: int
    end: int


class Date(NamedTuple):
    month: int
    day: int
    start: int
    end: int


class Month(NamedTuple):
    month: int
    start: int
    end: int


def numbers(text: str) -> Iterator[Number]:
    """Everything that can be read as a number. Ordinary words (一起, "no one") are too: the caller must judge."""
    for match in _patterns()[0].finditer(text):
        yield Number(_value(match[0]), *match.span())


def loose_values(text: str) -> Iterator[str]:
    """Other values that the numbers may have: 8.2 for "eight euros twenty", 1999 for "nineteen ninety-nine"."""
    found = list(numbers(text))
    for value, start, end in found:
        head, _, tail = text[start:end].partition(" ")
        if head.isalpha() and (rest := next(numbers(tail), None)):
            first = _value(head)
            yield from (first, rest.value, first + rest.value, *_with_fraction(first, rest.value))
        if cue("numbers", "half").match(text, end):
            yield from _with_fraction(value, "50")
        if cue("numbers", "cents").match(text, end):
            yield from _with_fraction("0", value)
    for whole, part in pairwise(found):
        if cue("numbers", "before_cents").fullmatch(text, whole.end, part.start):
            tail = "".join(number.value for number in numbers(text[part.start : part.end + 2]))
            yield from (*_with_fraction(whole.value, part.value), *_with_fraction(whole.value, tail))
    yield from (number.value for number in numbers(with_decimal_points(" ".join(_CONTINENTAL.findall(text)))))


def with_decimal_points(text: str) -> str:
    """The text with 1.200,50 and 1 200,50 written as 1200.50."""
    return _CONTINENTAL.sub(lambda match: re.sub("[. ]", "", match[0]).replace(",", "."), text)


def dates(text: str) -> Iterator[Date]:
    """Days of a month, without the year. 5/6 is given both ways round."""
    for pattern in _date_patterns():
        for match in pattern.finditer(text):
            month, day = str(month_named(match["month"]) or _value(match["month"])), _value(match["day"])
            if month.isdecimal() and day.isdecimal() and 1 <= int(month) <= 12 and 1 <= int(day) <= 31:
                yield Date(int(month), int(day), *match.span())


def months(text: str) -> Iterator[Month]:
    """Those named as a time, as in "in May" and 五月, and not the verb of "May I"."""
    for match in _month_pattern().finditer(text):
        group = match.lastindex or 0
        name = match[group]
        month = month_named(name) or (0 if name.isascii() and name.isalpha() else int(_value(name)))
        if 1 <= month <= 12:
            yield Month(month, match.start(group), max(match.end(group), match.end()))


def month_named(word: str) -> int | None:
    return _MONTHS.get(word.lower())


def _with_fraction(whole: str, part: str) -> list[str]:
    """A single digit may be tenths or hundredths."""
    if not (whole.isdecimal() and part.isdecimal() and len(part) <= 2):
        return []
    return [_value(f"{whole}.{part}"), _value(f"{whole}.{part:0>2}")]


def _value(written: str) -> str:
    if written.isdecimal() and len(written) > 2:
        return written
    if len(written) > _LONGEST_AMOUNT and written[-1].isdecimal():
        return written
    whole, *fraction = re.split(_point(), written.lower())
    if fraction:
        return _value(f"{_value(whole)}.{_value(fraction[0])}")
    words, tokens = _values(), _patterns()[1].findall(written.lower())
    parts = [Decimal(words[token] if token in words else token.replace(",", "")) for token in tokens]
    if len(parts) > 1 and max(parts) < 10:  # Read out digit by digit: 二〇二四, "four one five".
        return "".join(map(str, parts))
    if len(parts) > 2 and len(parts) == len(written) and parts[-2] >= 100 and parts[-1] < 10:
        parts[-1] *= parts[-2] / 10  # 一百二 leaves out its last unit.
    return f"{_total(parts).normalize():f}"


def _total(parts: list[Decimal]) -> Decimal:
    """A power of ten multiplies the smaller terms before it; anything else is a term of its own."""
    terms: list[Decimal] = []
    for part in parts:
        factor = Decimal(0)
        if part >= 10 and part == 10 ** part.adjusted():
            while terms and terms[-1] < part:
                factor += terms.pop()
        terms.append(part * (factor or 1))
    return sum(terms, Decimal(0))


@cache
def _values() -> dict[str, int]:
    return {word: value for table in cues("numbers") for value, words in _spellings(table) for word in words.split()}


def _spellings(table: dict[str, Any]) -> Iterator[tuple[int, str]]:
    """`ones` count from 0, `tens` from 20, and `powers` are those of ten. "four/th" stands for "four fourth"."""
    yield from enumerate(re.sub(r"(\w+)/", r"\1 \1", table["ones"]).split(","))
    yield from ((10 * tens, words) for tens, words in enumerate(table.get("tens", "").split(","), 2))
    yield from ((10 ** int(power), words) for power, words in table["powers"].items())


def _either(words: Iterable[str]) -> str:
    return "|".join(sorted(words, key=len, reverse=True))


@cache
def _point() -> str:
    return "|".join(table["point"] for table in cues("numbers"))


@cache
def spelt_number() -> str:
    """A pattern for a whole number in words."""
    values = _values()
    word = rf"(?:{_either(w for w in values if w.isascii() and len(w) > 1)})\b"
    chars = "".join(w for w in values if not w.isascii())
    return rf"\b{word}(?:(?:[ -]|(?<=hundred) and |(?<=thousand) and ){word}){{0,11}}|[{chars}]{{1,20}}"


@cache
def _patterns() -> tuple[re.Pattern[str], re.Pattern[str]]:
    """A whole number, and one part of it."""
    values = _values()
    scale = _either(w + r"\b" * w.isascii() for w in values if values[w] >= 100)
    digit = _either(w + r"\b" * w.isascii() for w in values if values[w] < 10)
    whole = (
        rf"(?:{_DIGITS})(?:(?: ?(?:{scale})){{1,2}}(?:\d(?:{scale})){{0,3}})?"
        rf"|(?:{spelt_number()})(?:(?:{_point()})(?:{digit}){{1,4}}(?!{spelt_number()}))?"
    )
    return re.compile(whole, re.IGNORECASE | re.ASCII), re.compile(f"{_DIGITS}|{_either(values)}", re.ASCII)


def small_number() -> str:
    """A pattern for the number of a day or a month, in figures or in words."""
    return rf"(?:(?<!\d)\d{{1,2}}(?!\d)|{spelt_number()})"


@cache
def _month_pattern() -> re.Pattern[str]:
    """Its one group that matches is the month's name or number."""
    forms = (fill(form, number=small_number()) for table in cues("numbers") for form in table["months"])
    return any_of([*forms, _MONTH_IN_FIGURES])


@cache
def _date_patterns() -> list[re.Pattern[str]]:
    number = small_number()
    fields = {
        "name": rf"\b(?P<month>{_either(_MONTHS)})\b",
        "month": f"(?P<month>{number})",
        "day": f"(?P<day>{number})",
        "mm": r"(?P<month>\d\d?)",
        "dd": r"(?P<day>\d\d?)",
    }
    in_words = (fill(form, pair=pair) for table in cues("numbers") for form in table["dates"] for pair in _PAIRS)
    forms = dict.fromkeys([*in_words, *_DATES_IN_FIGURES])
    return [re.compile(fill(form, **fields), re.IGNORECASE | re.ASCII) for form in forms]
