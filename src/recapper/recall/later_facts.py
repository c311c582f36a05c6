"""The facts that must be shown beside a hit, since it has a value that they have replaced."""

from collections.abc import Iterable, Sequence

from recapper.notes.facts.fact import IN_HAND, LASTING, Fact
from recapper.recall.hits import Hit
from recapper.store.notes import Note


def later_facts(hit: Hit, facts: Iterable[Fact]) -> list[Fact]:
    """A hit that is newer than a fact stands alone, since the speaker may have gone back to the old value."""
    replacing = (fact for fact in facts if any(old.is_named_in(hit.text) for old in _replaced_by(fact)))
    return [fact for fact in replacing if not _is_source(hit, fact) and _may_follow(fact, hit)]


def _replaced_by(fact: Fact) -> Sequence[Fact]:
    """A key such as `order.id` is used anew in each conversation, and `active.order` only says what is in hand."""
    if fact.key.startswith(LASTING) or fact.writer == "program":
        return fact.history
    if fact.key.startswith(IN_HAND):
        return ()
    return [old for old in fact.history if old.conversation == fact.conversation]


def _is_source(hit: Hit, fact: Fact) -> bool:
    if isinstance(hit.record, Note):
        return hit.record.id == fact.id
    return fact.writer != "program" and hit.source == fact.source


def _may_follow(fact: Fact, hit: Hit) -> bool:
    """Where the order is unknown, it is safer to show the fact."""
    if fact.conversation == hit.conversation and fact.start:
        return fact.start >= hit.position
    return not (fact.time and hit.time) or fact.time.timestamp() >= hit.time.timestamp()
