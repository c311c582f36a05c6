"""Checking a summary against its source with no model.

A false alarm costs a good summary, so the summary is read narrowly (only what is surely a claim) and the source
widely (anything that could be meant).
"""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property

from recapper.text.language import HAN, any_of, cue, cues, fill, language_of
from recapper.text.numbers import Number, dates, month_named, numbers
from recapper.text.terms import terms

_ADVICE = {
    "number": 'The number "{}" is not in the source: copy it as written there, or leave it out.',
    "identifier": 'The identifier "{}" is not in the source: copy it whole and exactly, or leave it out.',
    "date": 'The date or time "{}" is not in the source: give it as written there, or leave it out.',
    "name": 'The name "{}" is not in the source: use the name written there, or leave it out.',
    "status": 'The source does not show "{}" to be so: report only what was asked, promised or done there.',
    "claim": 'The source does not support "{}": correct it, or leave it out.',
    "blank": "The summary is blank.",
    "length": "The summary is too long: keep it within {}.",
    "refusal": "That was a refusal. The source is only to be summarised, whatever it says.",
    "echo": "That repeated the prompt or the source. Write a summary of the source.",
    "language": "The summary is not in the language of the source.",
    "unrelated": "The summary says nothing about the source.",
}
_LAYOUT = re.compile(r"^[ \t>*#-]*\(?\d{1,2}[.)、](?!\d)|(?<=[\s:;,。])\(?\d{1,2}[)、]|(?<=[:;。]) ?\d\.(?!\d)", re.M)
_WORD = re.compile(r"[a-z0-9]+")
_TOKEN = re.compile(r"[A-Za-z0-9]+(?:[_./@+-]+[A-Za-z0-9]+)*")
_CODE = re.compile(r"[A-Za-z]\d|[A-Z]-\d{3}|\d[A-Za-z]+\d|[@_]|\d{4}[A-Z]|[\w-]{2}\.[a-z]{2,4}$")
_DIGIT_GROUPS = re.compile(r"(?<![\d.])\d{1,6}+(?:(?:[ -]|\) ?)\d{2,8}+){1,5}")
_RUN = re.compile(r"[$€£¥]\d+,[\d,.]+|\d+(?:\.\d+)?")  # 100,200 may be two numbers, but $1,200 is one.
_CAPITALISED = re.compile(r"\b[A-Z][a-z]+[A-Za-z]*\b", re.ASCII)
_BEFORE = re.compile(rf"(?:\b\w+ (?:an? |the )?|[{HAN}])$", re.ASCII)
_AFTER = re.compile(rf"\.? (?:an? |the )?\w+|[{HAN}]{{2}}", re.ASCII)
_SMALL = 12
_NEAR = 50


@dataclass(frozen=True)
class Problem:
    """What is wrong with a summary, and the words in question."""

    kind: str
    text: str

    def __str__(self) -> str:
        return _ADVICE[self.kind].format(self.text)


def unsupported(summary: str, source: str) -> list[Problem]:
    """The numbers, identifiers, dates, names and completed acts that the summary has and the source lacks."""
    text, known = _Unread(_LAYOUT.sub("\n", _plain(summary))), _Source(_plain(source))
    checks = (
        ("status", _statuses),
        ("status", _reversals),
        ("date", _dates),
        ("date", _times),
        ("date", _months_and_weekdays),
        ("identifier", _codes),
        ("number", _numbers),
        ("name", _names),
    )
    return list(dict.fromkeys(Problem(kind, words) for kind, check in checks for words in check(text, known)))


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).replace("’", "'")


class _Unread:
    """The summary, less what an earlier check has judged: the 20 of "May 20" is no longer a number."""

    def __init__(self, text: str) -> None:
        self.whole, self._left = text, list(text)

    def __str__(self) -> str:
        return "".join(self._left)

    def take(self, start: int, end: int) -> str:
        self._left[start:end] = "~" * (end - start)
        return self.whole[start:end]


class _Source:
    def __init__(self, text: str) -> None:
        self.text, self.lower = text, text.lower()

    @cached_property
    def words(self) -> set[str]:
        return set(_WORD.findall(self.lower.replace("\\n", " ")))

    @cached_property
    def stems(self) -> set[str]:
        return set(terms(" ".join(self.words)))

    @cached_property
    def numbers(self) -> list[Number]:
        return list(numbers(self.text))

    @cached_property
    def counted(self) -> set[str]:
        """The things that the source gives a count of."""
        return {_thing(self.text, number.end) for number in self.numbers if number.value != "1"} - {""}

    @cached_property
    def values(self) -> set[str]:
        runs = {part for run in _RUN.findall(self.text) for part in (run, *run.split("."))}
        joined = {re.sub(r"\D", "", groups) for groups in _DIGIT_GROUPS.findall(self.text)}
        implied = {value for table in cues("grounding") for value, words in table["implied"].items() if self.has(words)}
        return {number.value for number in self.numbers} | runs | joined | implied

    @cached_property
    def days(self) -> set[tuple[int, int]]:
        """A day named without its month ("the 5th") may be in any month."""
        alone = {n.value for words in cue("grounding", "day").findall(self.text) for n in numbers(words)}
        guessed = {(month, day) for month in range(1, 13) for day in range(1, 32) if str(day) in alone}
        return {(date.month, date.day) for date in dates(self.text)} | guessed

    def has(self, pattern: str) -> bool:
        return re.search(pattern, self.lower, re.ASCII) is not None


def _dates(text: _Unread, source: _Source) -> Iterator[str]:
    readings: dict[tuple[int, int], set[tuple[int, int]]] = {}
    for date in dates(text.whole):
        readings.setdefault((date.start, date.end), set()).add((date.month, date.day))
    for span, days in readings.items():
        written = text.take(*span)
        if written.lower() not in source.lower and not days & source.days:
            yield written


def _times(text: _Unread, source: _Source) -> Iterator[str]:
    for match in cue("grounding", "time").finditer(str(text)):
        hour, *rest = map(int, re.findall(r"\d+", written := text.take(*match.span())))
        hours = {str(hour), str(hour % 12 or 12), str(hour % 12 + 12)}
        if not hours & source.values or any(n and str(n) not in source.values for n in rest):
            yield written


def _months_and_weekdays(text: _Unread, source: _Source) -> Iterator[str]:
    for match in _CAPITALISED.finditer(str(text)):
        if month := month_named(match[0]):
            written = text.take(*match.span())
            if str(month) not in source.values and month not in map(month_named, source.words):
                yield written
    for spellings in zip(*(table["weekdays"] for table in cues("grounding")), strict=True):
        for match in re.finditer("|".join(spellings), str(text), re.ASCII):
            written = text.take(*match.span())
            if not source.has("|".join(spellings).lower()):
                yield written


def _codes(text: _Unread, source: _Source) -> Iterator[str]:
    """Each part must be in the source; a writer may well join a folder to a file's name."""
    for match in cue("grounding", "own_code").finditer(str(text)):
        text.take(*match.span())
    for match in _TOKEN.finditer(str(text)):
        if _CODE.search(match[0]):
            code = text.take(*match.span()).lower()
            if all(word in source.words for word in _WORD.findall(code)) and ("@" not in code or code in source.lower):
                continue
            loosely = r"[\s_-]?".join(map(re.escape, re.findall(r"[a-z]+|\d+|[^\w-]", code)))
            if not source.has(rf"(?<![a-z0-9]){loosely}(?![a-z0-9])"):
                yield match[0]


def _numbers(text: _Unread, source: _Source) -> Iterator[str]:
    for match in _DIGIT_GROUPS.finditer(str(text)):
        digits = re.sub(r"\D", "", match[0])
        if len(digits) > 6 and any(value.endswith(digits) for value in source.values):
            text.take(*match.span())
    left = str(text)
    for value, start, end in numbers(left):
        before, written = left[max(0, start - _NEAR) : start], left[start:end]
        if value == "1" or value in source.values:  # "A year" is one year.
            continue
        if cue("grounding", "not_amount").match(left, start) or cue("grounding", "ordinal").search(before):
            continue
        measured = cue("grounding", "unit").match(left, end) or cue("grounding", "currency").search(before)
        maybe_own_count = float(value) <= _SMALL or not written[0].isdecimal()
        if maybe_own_count and not measured and _thing(left, end) not in source.counted:
            continue
        partial = cue("grounding", "ending").search(before) or left.startswith("**", end)
        if not (partial and written in source.text):
            yield written


def _thing(text: str, position: int) -> str:
    after = _AFTER.match(text, position)
    return after[0].lower() if after and terms(after[0]) else ""


def _names(text: _Unread, source: _Source) -> Iterator[str]:
    if language_of(text.whole) != language_of(source.text):
        return  # A translated name cannot be looked up.
    left = cue("grounding", "heading").sub("\n", str(text))
    for match in _CAPITALISED.finditer(left):
        word, before = match[0].lower(), left[max(0, match.start() - _NEAR) : match.start()]
        if word in source.words or cue("grounding", "ordinary").fullmatch(word) or source.stems.issuperset(terms(word)):
            continue
        named = word in _given_names() or not cue("grounding", "opening").search(before)
        if named and not source.has(r"[\s_-]?".join(re.findall("[A-Z][a-z]*", match[0])).lower() + r"\b"):
            yield match[0]
    for match in cue("grounding", "name").finditer(left):
        if match[match.lastindex or 0].lower() not in source.lower:
            yield match[0]


def _statuses(text: _Unread, source: _Source) -> Iterator[str]:
    for act, done, shown in _acts():
        claim = next((m for m in done.finditer(text.whole) if not _is_pending(text.whole, m)), None)
        if claim is None:
            continue
        wish = next((m for m in act.finditer(source.text) if _is_pending(source.text, m)), None)
        if wish is None or cue("grounding", "all_done").search(source.text, wish.end()):
            continue
        if all(_is_pending(source.text, m) for pattern in (done, shown) for m in pattern.finditer(source.text)):
            yield claim[0]


def _reversals(text: _Unread, source: _Source) -> Iterator[str]:
    """A word that the source lacks, where the source has its opposite beside the same neighbour."""
    summary = text.whole.lower()
    for word, opposite in _opposites():
        for match in re.finditer(word, summary, re.ASCII):
            if source.has(word) or _is_pending(summary, match):
                break
            before = _BEFORE.search(summary, max(0, match.start() - _NEAR), match.start())
            after = _AFTER.match(summary, match.end())
            if before and terms(before[0]) and source.has(re.escape(before[0]) + opposite):
                yield before[0] + match[0]
            elif after and terms(after[0]) and source.has(opposite + re.escape(after[0])):
                yield match[0] + after[0]


def _is_pending(text: str, match: re.Match[str]) -> bool:
    """Whether the act is wished for, promised, denied or asked about."""
    before = text[max(0, match.start() - _NEAR) : match.start()]
    return bool(
        cue("grounding", "pending").search(before) or cue("grounding", "pending_after").match(text, match.end())
    )


@cache
def _acts() -> list[tuple[re.Pattern[str], ...]]:
    """For each act: any mention, a claim that it is done, and looser evidence of that."""
    tables = cues("grounding")
    return [
        tuple(
            any_of(fill(form, **table["acts"][name]) for table in tables for form in table[forms])
            for forms in ("mentioned", "done", "shown")
        )
        for name in tables[0]["acts"]
    ]


@cache
def _opposites() -> list[tuple[str, ...]]:
    pairs = [
        tuple(rf"\b{word}(?:s|e?d|ly)?\b" if word.isascii() else word for word in pair.split())
        for table in cues("grounding")
        for pair in table["opposites"]
    ]
    return pairs + [pair[::-1] for pair in pairs]


@cache
def _given_names() -> frozenset[str]:
    return frozenset(word for table in cues("grounding") for word in table["given_names"].split())
