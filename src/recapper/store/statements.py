"""Running the small statements of every turn.

SQLite answers one in far less time than SQLAlchemy takes to send it. So each is compiled once, and then goes straight
to the driver. A server's answer takes longer than either, so there SQLAlchemy does the work.
"""

import sqlite3
from collections import namedtuple
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, TypeAlias, cast

from sqlalchemy import Connection, Insert, Select, Update
from sqlalchemy.dialects import sqlite

from recapper.errors import StoreError

Statement: TypeAlias = Select[Any] | Update | Insert
_DIALECT = sqlite.dialect(paramstyle="named")


def execute(connection: Connection, statement: Statement, values: Mapping[str, Any]) -> Sequence[Any]:
    """The rows of a statement that was built once, with their columns by name. No value may be a list."""
    rows = tuples(connection, statement, values)
    return list(map(_row_class(statement)._make, rows)) if rows else []


def tuples(connection: Connection, statement: Statement, values: Mapping[str, Any]) -> Sequence[Sequence[Any]]:
    """As `execute`, but without the names, which take long where there are many rows."""
    if connection.dialect.name != "sqlite":
        result = connection.execute(statement, values)
        return result.all() if result.returns_rows else []
    sql, constants = _compiled(statement, tuple(values))
    try:
        return driver_of(connection).execute(sql, {**constants, **values}).fetchall()
    except sqlite3.Error as error:
        raise StoreError(f"The store failed: {error}") from None


def insert_each(connection: Connection, statement: Insert, rows: Sequence[Mapping[str, Any]]) -> Sequence[Any]:
    """What the statement returns for each row, in their order."""
    if connection.dialect.name != "sqlite":
        return connection.execute(statement, rows).all()
    return [execute(connection, statement, row)[0] for row in rows]


def driver_of(connection: Connection) -> sqlite3.Connection:
    return cast("sqlite3.Connection", connection.connection.driver_connection)


@cache
def _compiled(statement: Statement, names: tuple[str, ...]) -> tuple[str, Mapping[str, Any]]:
    compiled = statement.compile(dialect=_DIALECT, column_keys=list(names))
    return str(compiled), compiled.params or {}


@cache
def _row_class(statement: Statement) -> Any:
    return namedtuple("Row", map(str, statement.exported_columns.keys()), rename=True)
