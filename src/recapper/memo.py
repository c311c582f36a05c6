"""Remembering the results of pure functions, so that a turn does not work out again what the last turn did.

The results hold users' text, so erasing anything from a store clears them all.
"""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")
Key = TypeVar("Key", bound=str | tuple[Any, ...])

_LONGEST = 50_000  # characters of a text whose result is kept
_MOST, _EACH = 2_000_000, 200  # characters that one function keeps, and those counted for each result besides


class _Memo(dict[Key, T], Generic[Key, T]):
    """A dict, since a compaction asks thousands of times, and a wrapper in Python would be most of the cost."""

    def __init__(self, function: Callable[[Key], T]) -> None:
        self._function, self._size = function, 0

    def __missing__(self, key: Key) -> T:
        result = self._function(key)
        size = len(key if isinstance(key, str) else key[0])
        if size <= _LONGEST:
            if self._size > _MOST:
                self.clear()
            self[key] = result
            self._size += size + _EACH
        return result

    def clear(self) -> None:
        super().clear()
        self._size = 0


_memos: list[_Memo[Any, Any]] = []


def memoized(function: Callable[[Key], T]) -> Callable[[Key], T]:
    """For a function of a text, or of a tuple that begins with one. Callers must not change the shared result."""
    _memos.append(memo := _Memo(function))
    return memo.__getitem__


def clear_memos() -> None:
    for memo in _memos:
        memo.clear()
