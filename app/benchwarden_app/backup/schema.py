"""The App's tables as its migrations make them, so that none has to be named here."""

from collections.abc import Sequence

from alembic.migration import MigrationContext
from sqlalchemy import Connection, MetaData, NullPool, Table, create_engine, inspect

from benchwarden_app.store.migrating import upgrade

VERSION_TABLE = "alembic_version"


def revisions_of(connection: Connection) -> list[str]:
    """Empty for a database that the App has never used."""
    return sorted(MigrationContext.configure(connection).get_current_heads())


def table_names(revisions: Sequence[str], source: object) -> set[str]:
    """Found by migrating a scratch database, since the real one may hold others' tables too."""
    with create_engine("sqlite://", poolclass=NullPool).begin() as scratch:
        upgrade(scratch, revisions, source)
        return set(inspect(scratch).get_table_names()) - {VERSION_TABLE}


def tables(connection: Connection, names: set[str]) -> list[Table]:
    """Each after those that it refers to."""
    metadata = MetaData()
    metadata.reflect(connection, only=list(names))
    return metadata.sorted_tables
