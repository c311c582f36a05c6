"""Telling which corrections may be about an earlier text: they share a name, a number, or much of what they say."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from recapper.memo import memoized
from recapper.notes.facts.fact import Statement
from recapper.text.language import cue
from recapper.text.own_words import takes_back
from recapper.text.salience import telling_terms
from recapper.text.sentences import whole_sentences
from recapper.text.terms import subject_of, terms

_READ = 2000  # characters
_NAME_OR_NUMBER = re.compile(r"(?<=[a-z,] )[A-Z][a-z]+|\d[\d -]{3,}\d|\w*\d\w*", re.ASCII)
_DIGITS = re.compile(r"\d[\d -]{3,}\d")


class _Subject(NamedTuple):
    """What a correction is about."""

    terms: set[str]
    enough: int  # how many of them a text must share
    marked: set[str]  # those of names, numbers and personal details, of which one is enough


class Corrections:
    """Statements that take something back, found by their terms."""

    def __init__(self, statements: Sequence[Statement]) -> None:
        self._statements = statements
        self._subjects = [_what_is_corrected(statement.value) for statement in statements]

    def about(self, text: str) -> list[Statement]:
        """Those that may be about this text, in their order."""
        if not self._statements:
            return []
        topic = self._by_term.keys() & (topic_of(text[:_READ]) | _details_given(text[:_READ]))
        shared = Counter(chain.from_iterable(self._by_term[term] for term in topic))

        def is_about(number: int) -> bool:
            subject = self._subjects[number]
            return shared[number] >= subject.enough or not subject.marked.isdisjoint(topic)

        return [self._statements[number] for number in sorted(shared) if is_about(number)]

    @cached_property
    def _by_term(self) -> dict[str, list[int]]:
        numbers = defaultdict(list)
        for number, subject in enumerate(self._subjects):
            for term in subject.terms:
                numbers[term].append(number)
        return numbers


def topic_of(text: str) -> set[str]:
    """What a text is about."""
    return subject_of(text) | _number_lengths(text)


@memoized
def _what_is_corrected(said: str) -> _Subject:
    """The subject of the sentences that take something back, and any detail that is given anew: "My address is …"

    Courtesies are no subject, or "No, that's all I need, thanks" would correct every "need" and every "thanks".
    """
    text = " ".join(filter(takes_back, whole_sentences(said))) or said
    subject = telling_terms(text) | _number_lengths(text)
    marked = subject & topic_of(" ".join(_NAME_OR_NUMBER.findall(text)))
    details = _details_given(said)
    return _Subject(subject | details, min(1 + len(subject) // 8, 3), marked | details)


@memoized
def _details_given(text: str) -> set[str]:
    """A mark for each thing that the speaker tells of themselves. Two messages with one mark may give two values."""
    return {f"my {term}" for term in terms(" ".join(cue("facts", "personal").findall(text))) if len(term) > 1}


def _number_lengths(text: str) -> set[str]:
    """Two long numbers of one length may be two versions of one."""
    return {f"{sum(map(str.isdigit, number))} digits" for number in _DIGITS.findall(text)}
