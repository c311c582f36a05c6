"""The store's format version, and the way up from each older one."""

from collections.abc import Sequence

from sqlalchemy import Connection, inspect

from recapper.errors import StoreError
from recapper.store.backend import Backend
from recapper.store.schema import metadata, version
from recapper.store.upgrades import UPGRADES, Upgrade

FORMAT = len(UPGRADES) + 1  # of stores and of archives


def bring_up_to_date(connection: Connection, backend: Backend, upgrades: Sequence[Upgrade] = UPGRADES) -> None:
    """Runs in one transaction under the backend's lock, so processes that start together take turns."""
    newest = len(upgrades) + 1
    backend.lock_store(connection)
    tables = inspect(connection).get_table_names()
    if version.name not in tables:
        if tables and not backend.shares_database:
            raise StoreError("This database belongs to another program. Give recapper a file of its own.")
        metadata.create_all(connection, checkfirst=False)
        backend.create_index(connection)
        connection.execute(version.insert().values(version=newest))
        return
    found = connection.scalar(version.select())
    if not (isinstance(found, int) and found > 0):
        raise StoreError("This store has no format version, so it is damaged. Restore it from a backup.")
    if found > newest:
        raise StoreError(f"This store has format {found}, and this release reads up to {newest}. Upgrade recapper.")
    for upgrade in upgrades[found - 1 :]:
        upgrade.store(connection)
        connection.execute(version.update().values(version=version.c.version + 1))
