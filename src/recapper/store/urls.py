"""Reading where a store is. No error repeats a URL, since it may hold a password."""

import re
from pathlib import Path
from typing import Any

from recapper.errors import SettingsError, StoreError

_POSTGRES = re.compile(r"postgres(?:ql)?(?:\+\w+)?://(.*)", re.IGNORECASE | re.DOTALL)
# Without these, a server that has vanished holds a turn for many minutes.
_DEFAULTS = {"connect_timeout": 10, "keepalives_idle": 30, "keepalives_interval": 10, "keepalives_count": 3}


def is_url(store: str) -> bool:
    return "://" in store


def expect_store(store: str) -> None:
    """For a reader, which must not create a file at a mistyped path."""
    if not (is_url(store) or Path(store).expanduser().is_file()):
        raise StoreError(f"There is no store at {store!r}.")


def libpq_options(url: str) -> dict[str, Any]:
    if not (found := _POSTGRES.fullmatch(url.strip())):
        raise SettingsError('A store is a file path, ":memory:" or a URL that starts with postgresql://.')
    try:
        from psycopg import ProgrammingError
        from psycopg.conninfo import conninfo_to_dict
    except ImportError:
        raise SettingsError("PostgreSQL needs an extra: pip install 'recapper[postgres]'") from None
    try:
        options: dict[str, Any] = conninfo_to_dict(f"postgresql://{found[1]}")
    except ProgrammingError:
        options = {}
    # An @ or a / in the password makes part of it the host or the port, which a failure to connect would show.
    if not options or "@" in options.get("host", "")[1:] or not re.fullmatch(r"[\d,]*", options.get("port", "")):
        raise SettingsError(
            "The store's URL cannot be read. Write postgresql://user:password@host:port/database, "
            "with any @, / or % in the password percent-encoded."
        )
    return _DEFAULTS | {"fallback_application_name": "recapper"} | options | {"client_encoding": "UTF8"}
