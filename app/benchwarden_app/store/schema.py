"""The database schema: running the migrations, and listing the tables that they create."""

from collections.abc import Sequence

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.util import CommandError
from sqlalchemy import Connection, MetaData, NullPool, Table, create_engine, inspect

from benchwarden.errors import too_new


def upgrade(connection: Connection, revisions: Sequence[str], source: object) -> None:
    """Migrate inside the connection's transaction. `source` is named if it is too new."""
    config = Config()
    config.set_main_option("script_location", "benchwarden_app.store:migrations")
    config.attributes["connection"] = connection
    try:
        for revision in revisions:
            command.upgrade(config, revision)
    except CommandError:
        raise too_new(source) from None


VERSION_TABLE = "alembic_version"


def revisions_of(connection: Connection) -> list[str]:
    """The migrations that the database has reached, or none if the App has never used it."""
    return sorted(MigrationContext.configure(connection).get_current_heads())


def table_names(revisions: Sequence[str], source: object) -> set[str]:
    """The App's tables, found in a scratch database, since the real one may hold other tables."""
    with create_engine("sqlite://", poolclass=NullPool).begin() as scratch:
        upgrade(scratch, revisions, source)
        return set(inspect(scratch).get_table_names()) - {VERSION_TABLE}


def tables(connection: Connection, names: set[str]) -> list[Table]:
    """The named tables, each after those that it refers to."""
    metadata = MetaData()
    metadata.reflect(connection, only=list(names))
    return metadata.sorted_tables
