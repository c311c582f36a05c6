"""The one analyser behind search and ranking: stemmed words, and single and paired characters in CJK text."""

import re
import threading
import unicodedata
from functools import cache

import Stemmer

from recapper.memo import memoized
from recapper.text.language import HAN, any_of, cues, read_file

_UNSPACED = f"{HAN}\u3040-\u30ff\uac00-\ud7af\u0e00-\u0e7f"
_RUN = re.compile(f"([{_UNSPACED}]+)|([^\\W_{_UNSPACED}]+)")
_LONGEST_WORD = 64


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.stemmer = Stemmer.Stemmer("english")


_local = _PerThread()


def terms(text: str) -> list[str]:
    """The terms of a text in order, without function words."""
    return _terms(text).split()


def subject_of(text: str) -> set[str]:
    """The terms that say what it is about: words and pairs of characters, less those that go with any task."""
    return set(_subject(text).split())


def forms_of(term: str) -> list[str]:
    """The terms of every form of a word. People ask what they did "pay", where they had said "paid"."""
    return _irregular_forms().get(term, [term])


@memoized
def _terms(text: str) -> str:
    """With spaces between them, since one string takes far less memory than a list of many."""
    stop, stem = _stop_words(), _local.stemmer.stemWord
    found: list[str] = []
    for run, word in _RUN.findall(unicodedata.normalize("NFKC", text).casefold()):
        if word:
            if word not in stop:
                found.append(stem(word[:_LONGEST_WORD]))
            continue
        for i, char in enumerate(run):
            if char not in stop:
                found.append(char)
            if len(pair := run[i : i + 2]) == 2 and pair not in stop:
                found.append(pair)
    return " ".join(found)


@memoized
def _subject(text: str) -> str:
    return " ".join(term for term in terms(_generic().sub(" ", text)) if len(term) > 1)


@cache
def _generic() -> re.Pattern[str]:
    generic = [word for table in cues("work") for word in table["generic"].split()]
    unspaced = [word for word in (*generic, *_stop_words()) if not word.isascii()]
    spaced = "|".join(word for word in generic if word.isascii())
    return any_of([rf"\b(?:{spaced})(?:e?[sd]|ing)?\b", *sorted(unspaced, key=lambda word: (-len(word), word))])


@cache
def _stop_words() -> frozenset[str]:
    return frozenset(word for table in cues("words") for word in table["stop"].split())


@cache
def _irregular_forms() -> dict[str, list[str]]:
    """The stemmer joins only the regular forms of a word."""
    groups = map(terms, read_file("en", "irregular_forms.txt").splitlines())
    return {term: group for group in groups for term in group}
