"""Search, as the program and the model's tool ask for it."""

from collections.abc import Callable, Mapping
from datetime import datetime
from functools import cache
from typing import Any

from recapper.errors import InputError
from recapper.formats.times import parse_time
from recapper.notes.facts.ledger import keyed_facts
from recapper.recall.hits import Hit, NoteClasses, record_types_by_kind
from recapper.recall.ranking import Query, batches, scores
from recapper.store.conversation import Transaction
from recapper.store.index import Filter

_BATCH = 200
Time = datetime | str | None


def filter_of(classes: NoteClasses, kind: str | None = None, since: Time = None, until: Time = None) -> Filter:
    by_kind = record_types_by_kind(classes)
    if kind is not None and kind not in by_kind:
        raise InputError(f"kind must be one of {', '.join(by_kind)}, not {kind!r:.40}.")
    first, last = (None if time is None else parse_time(time) for time in (since, until))
    every = sorted({record_type for record_types in by_kind.values() for record_type in record_types})
    return Filter(by_kind[kind] if kind else every, first, last)


def search(
    tx: Transaction, classes: NoteClasses, query: Query, among: Filter, wanted: Callable[[Hit], bool], limit: int
) -> list[Hit]:
    """A fact that was corrected or forgotten is not found."""
    in_force = cache(lambda: {fact.id for fact in keyed_facts(tx.notes)})
    found: list[Hit] = []
    for matches in batches(tx.index, classes, scores(tx.index, query, among, None, max(limit, _BATCH)), _BATCH):
        hits = (match.hit for match in matches)
        found += [h for h in hits if wanted(h) and (h.kind != "fact" or getattr(h.record, "id", 0) in in_force())]
        if len(found) >= limit:
            break
    return sorted(found, key=lambda hit: (-hit.score, -hit.position))[:limit]


def has_metadata(found: Mapping[str, Any], wanted: Mapping[str, Any] | None) -> bool:
    return all(key in found and found[key] == value for key, value in (wanted or {}).items())
