"""Opening a store."""

import os
import weakref
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from recapper.errors import SettingsError, StoreError
from recapper.store.backend import Backend
from recapper.store.cache import EntryCache
from recapper.store.versions import bring_up_to_date


class Database:
    def __init__(self, store: str | os.PathLike[str]) -> None:
        self.backend = _backend(os.fspath(store))
        self.cache = EntryCache()
        self.close = weakref.finalize(self, self.backend.engine.dispose)
        try:
            with self.transaction() as connection:
                bring_up_to_date(connection, self.backend)
            self.backend.opened()
        except StoreError:
            self.close()
            raise

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        with self.guarded(), self.backend.transaction() as connection:
            yield connection

    @contextmanager
    def guarded(self) -> Iterator[None]:
        if not self.close.alive:
            raise StoreError("This Memory has been closed.")
        try:
            yield
        except DBAPIError as error:
            raise StoreError(f"The store failed: {str(error.orig).partition(chr(10))[0]}") from error


def _backend(store: str) -> Backend:
    scheme, is_url, _ = store.partition("://")
    if is_url or not store:
        raise SettingsError(f'store must be a file path, ":memory:" or a postgresql:// URL, not {scheme + is_url!r}.')
    from recapper.store.sqlite import SQLite

    try:
        return SQLite(store)
    except OSError as error:
        raise StoreError(f"{store} cannot be created: {error.strerror}.") from error
