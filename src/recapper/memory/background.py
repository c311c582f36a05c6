"""Running jobs on threads, one at a time for each conversation."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from cachetools import LRUCache

from recapper.errors import StoreError
from recapper.memory.jobs import Job
from recapper.models import Meter

logger = logging.getLogger("recapper")
_THREADS = 8
_UNREPORTED = 1000  # conversations


class Background:
    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(_THREADS, "recapper-background")
        self._changed = threading.Condition()
        self._next: dict[str, Callable[[Meter], object] | None] = {}  # has a key for each busy conversation
        self._meters: LRUCache[str, Meter] = LRUCache(_UNREPORTED)
        self._closed = False

    def submit(self, conversation: str, work: Callable[[Meter], object]) -> None:
        """Of the jobs that arrive while one is running, the newest covers the others."""
        with self._changed:
            busy = conversation in self._next
            if not self._closed:
                self._next[conversation] = work
                if not busy:
                    self._pool.submit(self._drain, conversation)

    def report(self, conversation: str, meter: Meter) -> None:
        """Add what finished jobs have used since the last report."""
        with self._changed:
            if used := self._meters.pop(conversation, None):
                meter.absorb(used)

    def wait(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._next)

    def close(self) -> None:
        """Jobs that have not begun are dropped. A later turn asks for them again."""
        with self._changed:
            self._closed = True
        self._pool.shutdown(wait=False)

    def _drain(self, conversation: str) -> None:
        while work := self._take(conversation):
            meter = Meter()
            try:
                work(meter)
            except Exception as error:
                if not (self._closed and isinstance(error, StoreError)):
                    logger.exception("A background job failed.")
            with self._changed:
                self._meters.setdefault(conversation, Meter()).absorb(meter)

    def _take(self, conversation: str) -> Callable[[Meter], object] | None:
        with self._changed:
            work, self._next[conversation] = None if self._closed else self._next[conversation], None
            if work is None:
                del self._next[conversation]
                self._changed.notify_all()
            return work


def hand_over(queue: Callable[[Job], object], job: Job) -> None:
    """Give a job to the program's own queue. A lost job harms no context, so a failure does not fail the turn."""
    try:
        queue(job)
    except Exception:
        logger.exception("A background job could not be queued.")
