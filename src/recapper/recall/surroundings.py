"""What must be shown beside a message that a search found: its question, its answer, and whatever took it back."""

from collections.abc import Iterable, Iterator
from functools import cache, partial

from recapper.messages import Entry
from recapper.notes.quotations.companions import Companions
from recapper.notes.quotations.corrections import Corrections
from recapper.notes.quotations.kind import corrections_in
from recapper.notes.quotations.revisions import revision_of
from recapper.recall.hits import Hit, hit_of_entry
from recapper.store.conversation import Transaction
from recapper.store.entries import entry_of
from recapper.store.index import Filter

_PAGE = 8  # entries that are read at a time


class Surroundings:
    """Reads the companions of hits from the store, in any of the user's conversations."""

    def __init__(self, tx: Transaction, among: Filter) -> None:
        """`among` is where the search looked."""
        self._tx, self._among = tx, among
        self._corrections = corrections_in(tx.notes)
        self._page = cache(self._read_page)
        self._companions = cache(self._companions_in)
        self._revising = cache(self._find_revising)
        self._corrections_outside = cache(self._gather_corrections_outside)

    def of(self, hit: Hit, most: float) -> list[Hit] | None:
        """None where it needs more than `most`."""
        if not isinstance(hit.record, Entry):
            return []
        positions = self._companions(hit.conversation).of(hit.position, most)
        if len(positions) > most:
            return None
        places = [(hit.conversation, position) for position in positions]
        places += self._corrected_elsewhere(hit)
        needed = self._hits_at(places)
        shown = [(hit.conversation, hit.position), *places]
        revising = self._hits_at(later for place in shown for later in self._revising(*place))
        return list({each.source: each for each in (*needed, *revising) if each.source != hit.source}.values())

    def hit_at(self, conversation: str, position: int) -> Hit | None:
        entry = self._entry_at(conversation, position)
        return hit_of_entry(entry, conversation) if entry else None

    def _hits_at(self, places: Iterable[tuple[str, int]]) -> list[Hit]:
        return [found for name, position in places if (found := self.hit_at(name, position))]

    def _find_revising(self, conversation: str, position: int) -> list[tuple[str, int]]:
        """The later message that returns to this one's matter, with what it needs."""
        entry = self._entry_at(conversation, position)
        if not (row := entry and revision_of(entry, conversation, self._tx.index, self._among)):
            return []
        return [(row.name, each) for each in (row.position, *self._companions(row.name).of(row.position))]

    def _entry_at(self, conversation: str, position: int) -> Entry | None:
        return self._page(conversation, position // _PAGE).get(position) if position > 0 else None

    def _corrected_elsewhere(self, hit: Hit) -> Iterator[tuple[str, int]]:
        for said in self._corrections_outside(hit.conversation).about(hit.text):
            if not (hit.time and said.time and said.time.timestamp() < hit.time.timestamp()):
                yield said.conversation, said.position

    def _companions_in(self, conversation: str) -> Companions:
        corrections = [each for each in self._corrections if each.conversation == conversation]
        return Companions(partial(self._entry_at, conversation), corrections)

    def _gather_corrections_outside(self, conversation: str) -> Corrections:
        return Corrections([each for each in self._corrections if each.conversation != conversation])

    def _read_page(self, conversation: str, number: int) -> dict[int, Entry]:
        first, last = number * _PAGE, (number + 1) * _PAGE - 1
        if conversation == self._tx.header.name:
            entries = self._tx.log.between(first, min(last, self._tx.scope.horizon))
        else:
            entries = list(map(entry_of, self._tx.index.entries(conversation, list(range(first, last + 1)))))
        return {entry.position: entry for entry in entries}
