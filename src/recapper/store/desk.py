"""One conversation's place in the store, and transactions on it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self, TypeVar

from recapper.flow import Flow, wait
from recapper.messages import Entry
from recapper.store.database import Database
from recapper.store.header import Header, lock
from recapper.store.index import Index
from recapper.store.log import Log
from recapper.store.notes import Notes
from recapper.store.scope import Scope

T = TypeVar("T")


@dataclass(frozen=True)
class Transaction:
    header: Header
    scope: Scope
    log: Log
    notes: Notes
    index: Index


@dataclass(frozen=True)
class Desk:
    database: Database
    name: str
    user: str | None
    anchor: Entry | None = None

    def at(self, anchor: Entry | None) -> Self:
        """For work computed from the branch that ends here. It sees nothing later, and nothing of another branch."""
        return replace(self, anchor=anchor)

    def transact(self, work: Callable[[Transaction], T], *, create: bool = False) -> Flow[T]:
        return wait(lambda: self.now(work, create=create))

    def now(self, work: Callable[[Transaction], T], *, create: bool = False) -> T:
        backend = self.database.backend
        with self.database.transaction() as connection:
            header = lock(connection, backend, self.name, self.user, create=create)
            scope = Scope(header, self.user)
            index = Index(connection, backend, scope)
            log = Log(connection, header, index, self.database.cache)
            if self.anchor:
                scope.seen = self.anchor.position if log.has(self.anchor.position, self.anchor.hash) else -1
            result = work(Transaction(header, scope, log, Notes(connection, scope, index), index))
            header.save(connection)
            return result
