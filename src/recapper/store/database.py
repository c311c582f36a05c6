"""Opening a store."""

import os
import weakref
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from recapper.errors import SettingsError, StoreError
from recapper.store.backend import Backend
from recapper.store.cache import Cache
from recapper.store.urls import is_url, libpq_options
from recapper.store.versions import bring_up_to_date


class Database:
    def __init__(self, store: str | os.PathLike[str]) -> None:
        self.backend = _backend(store)
        self.durable = os.fspath(store) != ":memory:"
        self.cache = Cache()
        self.close = weakref.finalize(self, _close, self.backend, os.getpid())
        self._process = os.getpid()
        try:
            with self.transaction() as connection:
                bring_up_to_date(connection, self.backend)
            self.backend.opened()
        except StoreError:
            self.close()
            raise

    @contextmanager
    def transaction(self, *, durable: bool = True) -> Iterator[Connection]:
        with self.guarded(), self.backend.transaction(durable=durable) as connection:
            yield connection

    @contextmanager
    def guarded(self) -> Iterator[None]:
        if not self.close.alive:
            raise StoreError("This Memory has been closed.")
        if self._process != os.getpid():
            self._process, self.cache = os.getpid(), Cache()
            self.backend.forked()
        try:
            yield
        except DBAPIError as error:
            raise failure(error.orig) from None
        except PoolTimeoutError:
            raise StoreError("Every connection to the store is busy. Try again.") from None


def failure(error: BaseException | None) -> StoreError:
    """The lines after the first may quote a row, so they are kept from messages and tracebacks."""
    return StoreError(f"The store failed: {str(error).partition(chr(10))[0]}")


def _backend(store: object) -> Backend:
    if not (isinstance(store, str | os.PathLike) and (name := os.fspath(store))):
        raise SettingsError(f'store must be a file path, ":memory:" or a postgresql:// URL, not {store!r:.60}.')
    if is_url(name):
        options = libpq_options(name)
        from recapper.store.postgres import Postgres

        return Postgres(options)
    from recapper.store.sqlite import SQLite

    try:
        return SQLite(name)
    except OSError as error:
        raise StoreError(f"{name} cannot be created: {error.strerror}.") from error


def _close(backend: Backend, opener: int) -> None:
    if os.getpid() == opener:
        backend.close()
    else:
        backend.engine.dispose(close=False)  # a child must not end its parent's sessions
