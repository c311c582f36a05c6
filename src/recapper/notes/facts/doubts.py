"""Signs that a fact may have changed, though no model has noted a new value.

A short conversation is never compacted, so a new address in it does not replace the old fact. Nor does a new value that
failed its check.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

from recapper.notes.facts.fact import Fact, Statement, key_words
from recapper.notes.progress import Progress
from recapper.notes.quotations.corrections import Corrections
from recapper.store.notes import Note, Notes, is_after
from recapper.text.own_words import takes_back
from recapper.text.salience import says_nothing
from recapper.text.terms import terms

_NEWEST = 200


@dataclass(frozen=True, kw_only=True)
class RefusedChange(Note):
    """A model wrote a new value for this key, and the line was dropped."""

    RECORD_TYPE: ClassVar[str] = "refused_change"

    key: str


class Doubts:
    """`cut` is where this conversation's recent messages begin. Those are sent, so they speak for themselves."""

    def __init__(self, notes: Notes, cut: int) -> None:
        self._notes, self._cut = notes, cut

    def may_have_changed(self, fact: Fact) -> bool:
        if any(each.key == fact.key and is_after(each, fact) for each in self._refused):
            return True
        known = f"{key_words(fact.key)}: {fact.value}\n{fact.quote}"
        later = (each for each in self._statements.about(known) if each.name == fact.name and is_after(each, fact))
        unread = (each.value for each in later if not self._was_read_with(fact, each))
        return any(takes_back(text) or _adds_to(known, text) for text in unread)

    def _was_read_with(self, fact: Fact, statement: Statement) -> bool:
        """Whether the model that read the statement knew the fact. Conversations may be read out of order."""
        marks = (mark for mark in self._marks if mark.conversation == statement.conversation)
        reading = next((mark for mark in marks if mark.position >= statement.position), None)
        return reading is not None and reading.id > fact.id

    @cached_property
    def _marks(self) -> list[Progress]:
        return sorted(self._notes.find_all(Progress, "facts"), key=lambda mark: mark.position)

    @cached_property
    def _refused(self) -> list[RefusedChange]:
        own = self._notes.read(RefusedChange, through=self._cut, newest=_NEWEST)
        return [*own, *self._notes.elsewhere(RefusedChange, newest=_NEWEST)]

    @cached_property
    def _statements(self) -> Corrections:
        own = self._notes.read(Statement, through=self._cut, newest=_NEWEST)
        statements = [*own, *self._notes.elsewhere(Statement, newest=_NEWEST)]
        return Corrections([each for each in statements if not each.only_asks])


def _adds_to(known: str, text: str) -> bool:
    """Whether the text does more than repeat what is known, as "I quit Siemens" does."""
    return not all(map(says_nothing, set(terms(text)).difference(terms(known))))
