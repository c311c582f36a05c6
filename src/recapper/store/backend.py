"""What differs between databases."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Protocol

from sqlalchemy import ColumnElement, Connection, Engine, Insert, Table


class Backend(Protocol):
    engine: Engine
    shares_database: bool  # whether other programs' tables may stand beside ours

    def transaction(self) -> AbstractContextManager[Connection]:
        """Durable once it has ended."""

    def lock_schema(self, connection: Connection) -> None: ...

    def create_index(self, connection: Connection) -> None:
        """Create the tables for terms and vectors."""

    def opened(self) -> None:
        """Called once the database is known to be a store of this version."""

    def insert_new(self, table: Table) -> Insert:
        """An INSERT that does nothing where the row exists."""

    def add_terms(self, connection: Connection, terms: Mapping[int, Sequence[str]]) -> None: ...

    def postings(
        self, connection: Connection, owner: str, terms: Sequence[str], among: ColumnElement[bool], limit: int | None
    ) -> list[list[int]]:
        """For each term, the newest records that have both it and the `owner` term."""

    def unembedded(self, model: str) -> ColumnElement[bool]: ...

    def add_vectors(self, connection: Connection, model: str, vectors: Mapping[int, Sequence[float]]) -> None:
        """Skips records that are gone, and replaces another model's vectors."""

    def nearest(
        self, connection: Connection, model: str, vector: Sequence[float], among: ColumnElement[bool], limit: int
    ) -> dict[int, float]:
        """Records by cosine similarity."""

    def scrub(self) -> None:
        """Leave no trace of deleted records."""
