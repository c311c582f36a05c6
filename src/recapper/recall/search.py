"""Search, as the program and the model's tool ask for it."""

from collections.abc import Callable, Mapping
from datetime import datetime
from functools import cache
from typing import Any

from recapper.errors import InputError
from recapper.formats.times import parse_time
from recapper.notes.facts.ledger import facts_in_force
from recapper.recall.hits import RECORD_TYPES, Hit, Kind
from recapper.recall.ranking import Query, batches, scores
from recapper.store.conversation import Transaction
from recapper.store.index import Filter
from recapper.store.record_types import SEARCHED

_BATCH = 200
Time = datetime | str | None


def filter_of(kind: Kind | None, since: Time, until: Time) -> Filter:
    if kind is not None and kind not in RECORD_TYPES:
        raise InputError(f"kind must be one of {', '.join(RECORD_TYPES)}, not {kind!r:.40}.")
    first, last = (None if time is None else parse_time(time) for time in (since, until))
    return Filter(RECORD_TYPES[kind] if kind else SEARCHED, first, last)


def search(tx: Transaction, query: Query, among: Filter, wanted: Callable[[Hit], bool], limit: int) -> list[Hit]:
    """A fact that was corrected or forgotten is not found."""
    in_force = cache(lambda: {fact.id for fact in facts_in_force(tx.notes, bounded=True)})
    found: list[Hit] = []
    for matches in batches(tx.index, scores(tx.index, query, among, None, max(limit, _BATCH)), _BATCH):
        hits = (match.hit for match in matches)
        found += [h for h in hits if wanted(h) and (h.kind != "fact" or getattr(h.record, "id", 0) in in_force())]
        if len(found) >= limit:
            break
    return sorted(found, key=lambda hit: (-hit.score, -hit.position))[:limit]


def has_metadata(found: Mapping[str, Any], wanted: Mapping[str, Any] | None) -> bool:
    return all(key in found and found[key] == value for key, value in (wanted or {}).items())
