"""A throwaway PostgreSQL server, reached through a socket in its own private folder."""

import itertools
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import quote, urlsplit

from support.waiting import until


class UnavailableError(Exception):
    pass


class Server:
    """It never syncs unless it is `durable`. Even so, it loses nothing when only its processes die."""

    def __init__(self, *, durable=False):
        pg_ctl = shutil.which("pg_ctl", path=os.environ.get("RECAPPER_POSTGRES_BIN"))
        if not pg_ctl:
            raise UnavailableError("PostgreSQL is not installed: put pg_ctl on PATH, or set RECAPPER_POSTGRES_BIN")
        if not (find_spec("psycopg") and find_spec("procrastinate")):
            raise UnavailableError("the postgres extra is not installed")
        self._pg_ctl, self._durable, self._numbers = pg_ctl, durable, itertools.count()
        # PostgreSQL refuses to run as root.
        self._user = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="recapper-pg-"))
        try:
            if self._user:
                shutil.chown(self._folder, self._user)
            self._control("initdb", "-o", "--no-sync --auth=trust --username=postgres --encoding=UTF8 --locale=C")
            with (self._folder / "data/postgresql.conf").open("a") as settings:
                print(f"listen_addresses=''\nunix_socket_directories='{self._folder}'", file=settings)
                print(f"port=5432\nfsync={self._durable}", file=settings)
            self.start()
            if not self.execute("SELECT 1 FROM pg_available_extensions WHERE name = 'vector'"):
                raise UnavailableError("this PostgreSQL has no pgvector")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        if (self._folder / "data/postmaster.pid").exists():
            self.crash()
        shutil.rmtree(self._folder)

    def start(self):
        self._control("start", "--log", self._folder / "log")

    def crash(self):
        """Stop without a checkpoint, so that the next start has to recover."""
        self._control("stop", "--mode=immediate")

    def url(self, database="postgres", user="postgres"):
        return f"postgresql://{user}@/{database}?host={quote(str(self._folder))}&port=5432"

    @contextmanager
    def database(self):
        """The URL of an empty database."""
        name = f"test_{next(self._numbers)}"
        self.execute(f"CREATE DATABASE {name}")
        try:
            yield self.url(name)
        finally:
            self.execute(f"DROP DATABASE {name} WITH (FORCE)")

    @contextmanager
    def pooled(self, url):
        """The URL of the same database through PgBouncer, which shares two sessions out, a transaction at a time."""
        if not (pgbouncer := shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")):
            raise UnavailableError("PgBouncer is not installed")
        database, settings = urlsplit(url).path[1:], self._folder / "pgbouncer.ini"
        settings.write_text(
            f"[databases]\n{database} = host={self._folder} port=5432 user=postgres\n"
            f"[pgbouncer]\nunix_socket_dir = {self._folder}\nlisten_port = 6432\nauth_type = any\n"
            "pool_mode = transaction\ndefault_pool_size = 2\nserver_round_robin = 1\n"
        )
        with subprocess.Popen([pgbouncer, "--quiet", settings], user=self._user) as process:
            try:
                until((self._folder / ".s.PGSQL.6432").exists)
                yield url.replace("port=5432", "port=6432")
            finally:
                process.kill()
                (self._folder / ".s.PGSQL.6432").unlink(missing_ok=True)

    def execute(self, statement):
        return execute(self.url(), statement)

    def _control(self, *arguments):
        command = [self._pg_ctl, "--pgdata", self._folder / "data", *arguments]
        done = subprocess.run(command, user=self._user, cwd=self._folder, capture_output=True, text=True)
        if done.returncode:
            log = self._folder / "log"
            raise RuntimeError(done.stderr + (log.read_text()[-2000:] if log.exists() else ""))


def execute(url, statement):
    import psycopg

    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else []
