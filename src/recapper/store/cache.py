"""The parsed end of recently used branches and the postings of their words, so that a turn reads only what is new.

Each is trusted only while the store has its last hash on the current branch, so nothing has to invalidate it.
"""

import threading
from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

from cachetools import LRUCache

from recapper.messages import Entry, Message
from recapper.store.known_postings import KnownPostings

T = TypeVar("T")
CACHE_BYTES = 64 * 2**20
_ENTRY_BYTES = 700
_WORDS = 10_000  # with known postings. Each takes 1 to 8 kB


class Run(NamedTuple):
    """The end of one branch."""

    entries: list[Entry]  # consecutive, and never changed once cached
    size: int
    spellings: dict[bytes, Message]  # see `Log.spellings`

    @classmethod
    def empty(cls) -> "Run":
        return cls([], 0, {})

    def extended(self, older: list[Entry], newer: list[Entry]) -> "Run":
        return Run([*older, *self.entries, *newer], self.size + weigh(older) + weigh(newer), self.spellings)

    def through(self, position: int) -> "Run":
        count = max(position - self.entries[0].position + 1, 0) if self.entries else 0
        kept, dropped = self.entries[:count], self.entries[count:]
        for entry in dropped:
            self.spellings.pop(entry.hash, None)
        return Run(kept, self.size - weigh(dropped), self.spellings)

    def has(self, position: int) -> bool:
        return bool(self.entries) and self.entries[0].position <= position <= self.entries[-1].position

    def at(self, position: int) -> Entry:
        return self.entries[position - self.entries[0].position]

    def between(self, first: int, last: int) -> list[Entry]:
        start = self.entries[0].position
        return self.entries[first - start : last - start + 1]

    def entry(self, position: int, entry_hash: bytes) -> Entry | None:
        return self.at(position) if self.has(position) and self.at(position).hash == entry_hash else None


def weigh(entries: list[Entry]) -> int:
    """Roughly the memory that they take. Inline media runs to hundreds of bytes a token."""
    return sum(_ENTRY_BYTES + 2 * len(e.parsed.full_text) + 200 * e.parsed.media for e in entries)


class _ByConversation(Generic[T]):
    """The values of the conversations that were used last, within a total size."""

    def __init__(self, most: int, size_of: Callable[[T], int]) -> None:
        self._values: LRUCache[int, T] = LRUCache(most, getsizeof=size_of)
        self._lock = threading.Lock()

    def get(self, conversation: int) -> T | None:
        with self._lock:
            return self._values.get(conversation)

    def put(self, conversation: int, value: T) -> None:
        with self._lock:
            self._values.pop(conversation, None)
            if 0 < self._values.getsizeof(value) <= self._values.maxsize:
                self._values[conversation] = value

    def take(self, conversation: int) -> T | None:
        """Remove a value that is to be changed, so that nobody else sees it until it is put back."""
        with self._lock:
            return self._values.pop(conversation, None)

    def clear(self) -> None:
        with self._lock:
            self._values.clear()


class Cache:
    """What one process remembers of a store."""

    def __init__(self) -> None:
        self.runs = _ByConversation[Run](CACHE_BYTES, lambda run: run.size)
        self.postings = _ByConversation[KnownPostings](_WORDS, len)

    def run(self, conversation: int) -> Run:
        return self.runs.get(conversation) or Run.empty()

    def clear(self) -> None:
        self.runs.clear()
        self.postings.clear()
