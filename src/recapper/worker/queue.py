"""Putting jobs on the queue."""

import os
import re
import threading
import weakref
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from recapper.errors import SettingsError, StoreError
from recapper.memory.jobs import Job
from recapper.store.database import failure
from recapper.store.notes import hash_text
from recapper.store.urls import is_url, libpq_options

if TYPE_CHECKING:
    from procrastinate import App

QUEUE, WORK, PREPARE = "recapper", "recapper.work", "recapper.prepare"
_PATIENCE = 5  # seconds; a turn is waiting
_MISSING_FUNCTIONS = """
    SELECT unnest(%s::text[]) EXCEPT SELECT proname::text FROM pg_proc WHERE pg_function_is_visible(oid) ORDER BY 1
"""


class Queue:
    """Give it as `background=`, with the URL of the same store, and `recapper worker` does the jobs."""

    def __init__(self, store: str) -> None:
        self._options = install(store).options
        self._lock = threading.Lock()
        self._apps: dict[int, App] = {}  # by process, since a pool does not survive a fork
        self.close = weakref.finalize(self, _close, self._apps)

    def __call__(self, job: Job) -> None:
        self._put(WORK, asdict(job), priority=0)

    def prepare(self, conversation: str) -> None:
        """Have a worker do `Memory.prepare`, when no live conversation has a job waiting."""
        self._put(PREPARE, {"conversation": conversation}, priority=-1)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _put(self, task: str, arguments: dict[str, Any], priority: int) -> None:
        from procrastinate.exceptions import ConnectorException

        # Jobs of one conversation run in turn, so that each finds done what the last one paid a model for.
        lock = f"{QUEUE}.{hash_text(arguments['conversation'])}"
        try:
            self._app().configure_task(task, queue=QUEUE, lock=lock, priority=priority).defer(**arguments)
        except ConnectorException as error:
            raise failure(error.__cause__) from None

    def _app(self) -> "App":
        from procrastinate import App, SyncPsycopgConnector

        with self._lock:
            if os.getpid() not in self._apps:
                pool = SyncPsycopgConnector(kwargs=self._options, min_size=0, max_size=2, timeout=_PATIENCE)
                self._apps[os.getpid()] = App(connector=pool)
                self._apps[os.getpid()].open()
            return self._apps[os.getpid()]


class Installation(NamedTuple):
    options: dict[str, Any]  # to connect with
    pooled: bool  # a pooler stands before the server, so nothing can be kept in a session
    missing_functions: list[str]  # that the installed Procrastinate expects of the database

    def expect_current(self) -> None:
        """The tables may also serve the program's own jobs, so migrating them is left to the operator."""
        from procrastinate.schema import SchemaManager

        if self.missing_functions:
            raise StoreError(
                f"The queue was made by another version of Procrastinate, and lacks {self.missing_functions[0]}. "
                f"With psql, apply the files in {SchemaManager.get_migrations_path()} that are newer than that version."
            )


def install(store: str) -> Installation:
    """Create the queue's tables unless they are there."""
    if not (isinstance(store, str) and is_url(store)):
        raise SettingsError("A queue needs a postgresql:// store. With a SQLite file, use background=True.")
    options = libpq_options(store)
    try:
        import psycopg
        from procrastinate.schema import SchemaManager
    except ImportError:
        raise SettingsError("A queue needs an extra: pip install 'recapper[postgres]'") from None
    from recapper.store.postgres import STORE_LOCK, is_pooled

    try:
        with psycopg.connect(**options) as connection:
            connection.execute("SELECT pg_advisory_xact_lock(%s)", [STORE_LOCK])
            ours = "SELECT FROM pg_tables WHERE schemaname = current_schema() AND tablename = 'procrastinate_jobs'"
            if not connection.execute(ours).rowcount:
                connection.execute(SchemaManager.get_schema())
            functions = re.findall(r"CREATE FUNCTION (\w+)", SchemaManager.get_schema())
            missing = connection.execute(_MISSING_FUNCTIONS, [functions]).fetchall()
            pooled = is_pooled(connection)
    except psycopg.Error as error:
        raise failure(error) from None
    unprepared = {"prepare_threshold": None} if pooled else {}
    return Installation(options | unprepared, pooled, [name for (name,) in missing])


def _close(apps: "dict[int, App]") -> None:
    if app := apps.pop(os.getpid(), None):
        app.close()
