"""What must be shown beside a message that a search found: its question, its answer, and whatever took it back."""

from collections.abc import Iterator
from functools import cache

from recapper.messages import Entry
from recapper.notes.quotations.companions import Companions, Correction, topic_of
from recapper.notes.quotations.kind import corrections_in
from recapper.recall.hits import Hit, hit_of
from recapper.store.conversation import Transaction

_PAGE = 32  # entries that are read at a time
_READ = 2000  # characters


class Surroundings:
    """Reads the companions of hits from the store, in any of the user's conversations."""

    def __init__(self, tx: Transaction) -> None:
        self._index = tx.index
        self._corrections = list(map(Correction, corrections_in(tx.notes)))
        self._page = cache(self._read_page)
        self._companions = cache(self._companions_in)

    def of(self, hit: Hit) -> list[Hit]:
        if not isinstance(hit.record, Entry):
            return []
        places = [(hit.conversation, position) for position in self._companions(hit.conversation).of(hit.position)]
        places += self._corrected_elsewhere(hit)
        return [found for name, position in places if (found := self.hit_at(name, position))]

    def hit_at(self, conversation: str, position: int) -> Hit | None:
        return self._page(conversation, position // _PAGE).get(position) if position > 0 else None

    def _corrected_elsewhere(self, hit: Hit) -> Iterator[tuple[str, int]]:
        others = [each for each in self._corrections if each.statement.conversation != hit.conversation]
        topic = topic_of(hit.text[:_READ]) if others else set()
        for correction in others:
            said = correction.statement
            is_earlier = hit.time and said.time and said.time.timestamp() < hit.time.timestamp()
            if not is_earlier and correction.corrects(topic):
                yield said.conversation, said.position

    def _companions_in(self, conversation: str) -> Companions:
        def entry_at(position: int) -> Entry | None:
            hit = self.hit_at(conversation, position)
            return hit.record if hit and isinstance(hit.record, Entry) else None

        return Companions(entry_at, [each for each in self._corrections if each.statement.conversation == conversation])

    def _read_page(self, conversation: str, number: int) -> dict[int, Hit]:
        rows = self._index.entries(conversation, list(range(number * _PAGE, (number + 1) * _PAGE)))
        return {row.position: hit_of(row, {}) for row in rows}
