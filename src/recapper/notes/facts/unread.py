"""What the user has said in other conversations that no model has read for facts.

A short conversation is never compacted, so a new address in it does not replace the old fact.
"""

from functools import cached_property

from recapper.notes.facts.fact import Fact, Statement
from recapper.notes.progress import Progress
from recapper.notes.quotations.corrections import Corrections
from recapper.store.notes import Notes, is_after
from recapper.text.own_words import takes_back

_NEWEST = 200


class UnreadStatements:
    def __init__(self, notes: Notes) -> None:
        self._notes = notes

    def may_change(self, fact: Fact) -> bool:
        """Whether its speaker has returned to its matter, other than by repeating its value."""
        about = self._statements.about(f"{fact.key_words}: {fact.value}\n{fact.quote}")
        later = (each for each in about if each.name == fact.name and is_after(each, fact))
        return any(takes_back(each.value) or fact.value.casefold() not in each.value.casefold() for each in later)

    @cached_property
    def _statements(self) -> Corrections:
        marks = sorted(self._notes.find_all(Progress, "facts"), key=lambda mark: mark.position)
        read = {mark.conversation: mark.position for mark in marks}
        statements = self._notes.elsewhere(Statement, newest=_NEWEST)
        unread = (each for each in statements if each.position > read.get(each.conversation, 0))
        return Corrections([each for each in unread if not each.only_asks])
