"""The postings of the words that were looked up lately in one conversation's log.

Nearly every question is looked up in the index, and most of its words were in an earlier question too. The index takes
far longer to find a word than its postings take to keep up to date here.
"""

from collections import deque
from collections.abc import Iterable, Sequence
from itertools import islice


class KnownPostings:
    """For each word, the ids of the newest entries that have it, as far as the entry with this position and hash."""

    def __init__(self, position: int, entry_hash: bytes) -> None:
        self.position, self.hash = position, entry_hash
        self._records: dict[str, deque[int]] = {}  # each may hold as many as were asked of the index

    def __len__(self) -> int:
        return len(self._records)

    def missing(self, words: Iterable[str], limit: int) -> list[str]:
        """The words that must be looked up, to have their newest `limit` entries."""

        def is_known(records: deque[int] | None) -> bool:
            return records is not None and (len(records) >= limit or len(records) != records.maxlen)

        return [word for word in words if not is_known(self._records.get(word))]

    def put(self, word: str, records: Sequence[int], limit: int) -> None:
        self._records[word] = deque(records, maxlen=limit)

    def get(self, word: str, limit: int) -> list[int]:
        return list(islice(self._records[word], limit))

    def extend(self, record: int, entry_hash: bytes, terms: set[str]) -> None:
        """Take in the next entry of the branch."""
        for term in self._records.keys() & terms:
            self._records[term].appendleft(record)
        self.position, self.hash = self.position + 1, entry_hash
