"""The timeout, retries and cool-down around every call to one model."""

import math
import random
import threading
import time
from collections.abc import Callable
from typing import TypeVar

from recapper.errors import BadReplyError, ModelError, ModelOverflowError, ModelSetupError, SettingsError
from recapper.flow import Flow
from recapper.models.calling import pause
from recapper.models.failures import explain, is_transient, retry_after

T = TypeVar("T")
FAILURES_BEFORE_COOL_DOWN = 3
COOL_DOWN = 30.0
FIRST_BACKOFF = 0.5
LONGEST_BACKOFF = 10.0


class Guard:
    def __init__(self, name: str, timeout: float, retries: int, clock: Callable[[], float] = time.monotonic) -> None:
        if not isinstance(timeout, int | float) or not 0 < timeout <= threading.TIMEOUT_MAX:
            raise SettingsError(f"timeout must be a positive number of seconds, not {timeout!r}.")
        if not isinstance(retries, int) or retries < 0:
            raise SettingsError(f"retries must be a whole number from 0, not {retries!r}.")
        self.timeout = timeout
        self._name = name
        self._retries = retries
        self._clock = clock
        self._lock = threading.Lock()
        self._failures = 0
        self._resume = -math.inf
        self._cause: tuple[type[ModelError], str] = (ModelError, "")

    def run(self, attempt: Callable[[], Flow[T]]) -> Flow[T]:
        """Whatever the attempts raise comes out as a `ModelError`."""
        self._refuse_while_cooling()
        retried = 0
        while True:
            try:
                result = yield from attempt()
            except Exception as error:  # a user's function may raise anything
                failure = explain(error, self._name)
                backoff = min(FIRST_BACKOFF * 2**retried, LONGEST_BACKOFF) * random.uniform(0.5, 1)
                delay = max(backoff, retry_after(error))
                hopeful = type(failure) is ModelError and is_transient(error) and delay <= LONGEST_BACKOFF
                if not hopeful or retried == self._retries:
                    self._record(failure)
                    if failure is error:
                        raise
                    raise failure from error
            else:
                self._record(None)
                return result
            yield from pause(delay)
            retried += 1

    def _refuse_while_cooling(self) -> None:
        with self._lock:
            if self._clock() < self._resume:
                kind, text = self._cause
                raise kind(f"{text} Calls are paused for {COOL_DOWN:g} s after repeated failures.")

    def _record(self, failure: ModelError | None) -> None:
        """Only an answer clears the count, so one failure after a cool-down starts the next."""
        with self._lock:
            if failure is None or isinstance(failure, ModelOverflowError | BadReplyError):
                self._failures = 0
                return
            self._failures += 1
            if self._failures >= FAILURES_BEFORE_COOL_DOWN:
                self._resume = self._clock() + COOL_DOWN
                self._cause = (ModelSetupError if isinstance(failure, ModelSetupError) else ModelError, str(failure))
