"""Sparing the calls of a model whose replies keep failing their checks."""

import threading

_FAILURES_ALLOWED = 2
_MOST_SKIPPED = 32


class Backoff:
    """After two unusable replies in a row, the model misses one turn, then two, then four, until a reply is usable."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._failures = 0
        self._to_skip = 0

    def allows(self) -> bool:
        """Whether to ask the model now. A refusal counts as one missed turn."""
        with self._lock:
            is_skipping = self._to_skip > 0
            self._to_skip -= is_skipping
            return not is_skipping

    def record(self, *, usable: bool) -> None:
        with self._lock:
            self._failures = 0 if usable else self._failures + 1
            beyond = self._failures - _FAILURES_ALLOWED
            self._to_skip = min(2**beyond, _MOST_SKIPPED) if beyond >= 0 else 0
