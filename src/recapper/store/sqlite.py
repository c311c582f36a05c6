"""SQLite, with FTS5 for terms and numpy for vectors."""

import json
import sqlite3
import threading
import time
from array import array
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    ForeignKey,
    Insert,
    LargeBinary,
    MetaData,
    Select,
    StaticPool,
    Table,
    Text,
    bindparam,
    column,
    create_engine,
    event,
    exists,
    func,
    literal,
    select,
    table,
)
from sqlalchemy.dialects.sqlite import insert
from sqlalchemy.engine import ExceptionContext

from recapper.errors import SettingsError, StoreError
from recapper.store.backend import WAIT_SECONDS
from recapper.store.schema import records
from recapper.store.scope import Among
from recapper.store.statements import driver_of, execute, tuples

OLDEST_VERSION = (3, 35)  # the first with RETURNING
_POLL_SECONDS = 0.001
_HELD = "Another writer is holding the store. Try again when it has finished."
# Terms that all owners share take the least room, but have to be intersected with a list of the owner's records.
# Beyond this many records that costs too much, and the owner's later records get terms of their own.
OWN_TERMS_FROM = 1000
_terms = table("recapper_terms", column("rowid"), column("terms"), column("recapper_terms"))
_ADD_TERMS = _terms.insert()
_vectors = Table(
    "recapper_vectors",
    MetaData(),
    Column("record", ForeignKey(records.c.id, ondelete="CASCADE"), primary_key=True),
    Column("model", Text, nullable=False),
    Column("vector", LargeBinary, nullable=False),
)


class SQLite:
    """One connection, used in turn: SQLite has one writer at a time, and nearly every transaction writes."""

    shares_database = False

    def __init__(self, path: str) -> None:
        if sqlite3.sqlite_version_info < OLDEST_VERSION:
            found, oldest = (".".join(map(str, version)) for version in (sqlite3.sqlite_version_info, OLDEST_VERSION))
            raise StoreError(f"This Python has SQLite {found}. Use one with {oldest} or later, or a PostgreSQL store.")
        self._is_file = path != ":memory:"
        if self._is_file:
            path = str(_private(Path(path).expanduser().absolute()))
        self._lock = threading.RLock()
        self._connection: Connection | None = None  # kept open, since to take it from the pool is slow
        self.engine = create_engine(
            "sqlite://", creator=lambda: _connect(path), poolclass=StaticPool, hide_parameters=True
        )
        event.listen(self.engine, "handle_error", _stay_connected)

    @contextmanager
    def transaction(self, *, durable: bool = True) -> Iterator[Connection]:
        with self._turn() as (connection, deadline):
            driver_of(connection).execute(f"PRAGMA synchronous={'FULL' if durable else 'NORMAL'}")
            _insist(connection, "BEGIN IMMEDIATE", deadline)
            yield connection

    def lock_store(self, connection: Connection) -> None:
        """Every transaction already holds the write lock."""

    def create_index(self, connection: Connection) -> None:
        connection.exec_driver_sql(
            "CREATE VIRTUAL TABLE recapper_terms"
            " USING fts5(terms, content='', detail=none, columnsize=0, tokenize=ascii)"
        )
        # Every turn adds a segment, and every term of a query is looked up in each, so they are merged early.
        merging = "INSERT INTO recapper_terms(recapper_terms, rank) VALUES ('automerge', 2), ('crisismerge', 4)"
        connection.exec_driver_sql(merging)
        connection.exec_driver_sql("CREATE VIRTUAL TABLE recapper_postings USING fts5vocab(recapper_terms, instance)")
        _vectors.create(connection)

    def opened(self) -> None:
        self._outside_transaction("PRAGMA journal_mode=WAL", wanted=("wal", "memory"))

    def forked(self) -> None:
        self._lock = threading.RLock()
        self._give_back()
        if self._is_file:
            self.engine.dispose()  # locks on the file are not inherited, but the connection believes that they are

    def close(self) -> None:
        with self._lock:  # closing a connection that another thread is using can crash the process
            self._give_back()
            self.engine.dispose()

    def insert_new(self, table: Table) -> Insert:
        return insert(table).on_conflict_do_nothing()

    def add_terms(self, connection: Connection, owner: str, size: int, terms: Mapping[int, set[str]]) -> None:
        separator = " " if size <= OWN_TERMS_FROM else f" {owner}§"
        first = owner if size <= OWN_TERMS_FROM else ""
        for record, words in terms.items():
            execute(connection, _ADD_TERMS, {"rowid": record, "terms": separator.join([first, *words])})

    def postings(
        self, connection: Connection, owner: str, terms: Sequence[str], among: Among, limit: int | None
    ) -> list[list[int]]:
        def matching(queries: list[str]) -> list[list[int]]:
            values = among.values | {"queries": json.dumps(queries), "limit": -1 if limit is None else limit}
            return [json.loads(ids) for (ids,) in tuples(connection, _postings(among.condition), values)]

        # A term is letters and digits alone, so quoting it is all the escaping there is.
        later = matching([f'"{owner}§{term}"' for term in terms])
        short = [number for number, ids in enumerate(later) if len(ids) != limit]
        earlier = matching([f'"{terms[number]}" AND "{owner}"' for number in short])
        for number, ids in zip(short, earlier, strict=True):
            later[number] = sorted(later[number] + ids, reverse=True)[:limit]
        return later

    def expect_vectors(self, connection: Connection) -> None:
        if not find_spec("numpy"):
            raise SettingsError("An embedder needs numpy to search a SQLite store: pip install numpy")

    def unembedded(self, model: str) -> ColumnElement[bool]:
        return ~exists().where(_vectors.c.record == records.c.id, _vectors.c.model == model)

    def add_vectors(self, connection: Connection, model: str, vectors: Mapping[int, Sequence[float]]) -> None:
        for record, vector in vectors.items():
            row = select(records.c.id, literal(model), literal(array("f", vector).tobytes()))
            replace = _vectors.insert().prefix_with("OR REPLACE")
            connection.execute(replace.from_select(_vectors.c.keys(), row.where(records.c.id == record)))

    def nearest(
        self, connection: Connection, model: str, vector: Sequence[float], among: Among, limit: int
    ) -> dict[int, float]:
        import numpy as np

        comparable = (_vectors.c.model == model) & (func.length(_vectors.c.vector) == 4 * len(vector))
        found = select(_vectors.c.record, _vectors.c.vector).join(records).where(among.condition, comparable)
        stored = {row.record: row.vector for row in connection.execute(found, among.values)}
        scores = np.frombuffer(b"".join(stored.values()), np.float32).reshape(-1, len(vector)) @ np.asarray(vector)
        ids = list(stored)
        return {ids[i]: float(scores[i]) for i in np.argsort(-scores)[:limit]}

    def erased(self, connection: Connection) -> None:
        """The index keeps no text, so it is told which terms to forget from its own postings, and then rewritten."""
        connection.exec_driver_sql(
            "INSERT INTO recapper_terms(recapper_terms, rowid, terms)"
            " SELECT 'delete', doc, group_concat(term, ' ') FROM recapper_postings"
            " WHERE doc NOT IN (SELECT id FROM recapper_records) GROUP BY doc"
        )
        connection.exec_driver_sql("INSERT INTO recapper_terms(recapper_terms) VALUES ('optimize')")
        connection.exec_driver_sql(f"PRAGMA user_version={_unscrubbed(connection) + 1}")

    def scrub(self) -> None:
        with self.transaction() as connection:
            if not (owed := _unscrubbed(connection)):
                return
        with self._turn() as (connection, _):
            connection.exec_driver_sql("VACUUM")  # pages that were rebalanced keep stale copies of rows
        self._outside_transaction("PRAGMA wal_checkpoint(TRUNCATE)", wanted=(0,))
        with self.transaction() as connection:
            if _unscrubbed(connection) == owed:
                connection.exec_driver_sql("PRAGMA user_version=0")

    def _outside_transaction(self, pragma: str, wanted: tuple[object, ...]) -> None:
        with self._turn() as (connection, deadline):
            while _insist(connection, pragma, deadline)[0] not in wanted:
                _pause(deadline)

    @contextmanager
    def _turn(self) -> Iterator[tuple[Connection, float]]:
        """Wait for this process's other threads, and end any transaction afterwards.

        Yields the connection, and the time at which to give up waiting for other processes.
        """
        deadline = time.monotonic() + WAIT_SECONDS
        lock = self._lock
        try:  # Ctrl-C may come just after the lock is taken, so that happens in here.
            if not lock.acquire(timeout=WAIT_SECONDS):
                raise StoreError(_HELD)
            with self._begin() as connection:
                yield connection, deadline
        finally:
            with suppress(RuntimeError):  # This thread does not hold it.
                lock.release()

    @contextmanager
    def _begin(self) -> Iterator[Connection]:
        try:
            self._connection = connection = self._connection or self.engine.connect()
            with connection.begin():
                yield connection
        except BaseException:
            self._give_back()  # An interrupt can leave it halfway into a transaction.
            raise

    def _give_back(self) -> None:
        """Return the connection to the pool, which keeps it open."""
        if connection := self._connection:
            self._connection = None
            driver = driver_of(connection)
            connection.close()
            driver.rollback()


def _stay_connected(context: ExceptionContext) -> None:
    """SQLAlchemy would close the connection after Ctrl-C, and a store in memory would be lost with it."""
    context.is_disconnect = False


def _insist(connection: Connection, statement: str, deadline: float) -> Any:
    """Run a statement as soon as no other process is in its way, and return its first row.

    SQLite's own waiting does not cover every pragma, and sleeps for up to 100 ms, while busier writers go ahead.
    """
    driver = driver_of(connection)
    driver.execute("PRAGMA busy_timeout=0")
    try:
        while True:
            try:
                return driver.execute(statement).fetchone()
            except sqlite3.Error as error:
                if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:  # the low byte is the main code
                    raise StoreError(f"The store failed: {error}") from None
            _pause(deadline)
    finally:
        driver.execute(f"PRAGMA busy_timeout={WAIT_SECONDS * 1000:.0f}")


def _pause(deadline: float) -> None:
    if time.monotonic() >= deadline:
        raise StoreError(_HELD)
    time.sleep(_POLL_SECONDS)


@cache
def _postings(among: ColumnElement[bool]) -> Select[Any]:
    queries = func.json_each(bindparam("queries")).table_valued("value")
    found = select(_terms.c.rowid).where(
        _terms.c.recapper_terms.match(queries.c.value),
        exists().where(records.c.id == _terms.c.rowid, among).correlate(_terms),
    )
    newest = found.correlate(queries).order_by(_terms.c.rowid.desc()).limit(bindparam("limit")).subquery()
    return select(select(func.json_group_array(newest.c.rowid)).scalar_subquery()).select_from(queries)


def _unscrubbed(connection: Connection) -> int:
    """The number of erasures whose text may still lie in free space."""
    return int(connection.exec_driver_sql("PRAGMA user_version").scalar_one())


def _private(file: Path) -> Path:
    """It never opens a file that exists: closing that would release this process's locks on it."""
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch(mode=0o600)  # SQLite gives its journal files the same mode
    elif not file.is_file() or file.stat().st_size == 1:  # SQLite would take one byte for an empty file
        raise StoreError(f"{file} is not a database.")
    elif not file.stat().st_size:
        file.chmod(0o600)
    return file


def _connect(path: str) -> sqlite3.Connection:
    connection = sqlite3.connect(path, timeout=WAIT_SECONDS, isolation_level=None, check_same_thread=False)
    try:
        connection.executescript("PRAGMA foreign_keys=ON; PRAGMA synchronous=FULL; PRAGMA cache_size=-16000")
    except sqlite3.Error:
        connection.close()
        raise
    return connection
