"""`benchwarden-app import`, which fills an empty database in one transaction."""

from pathlib import Path
from zipfile import ZipFile

from pydantic import ValidationError
from sqlalchemy import Connection, Table, func, insert, select
from sqlalchemy.exc import DBAPIError, StatementError

from benchwarden.errors import PlatformError, UserError, too_new
from benchwarden.result.store import is_newer_format
from benchwarden_app.backup import archive
from benchwarden_app.backup.archive import MANIFEST_FILE, ExportManifest
from benchwarden_app.store import schema
from benchwarden_app.store.database import Database, driver_message
from benchwarden_app.store.schema import upgrade

_BYTES_AT_ONCE = 4 * 2**20
_DAMAGE = (*archive.DAMAGE, StatementError, TypeError)


def import_(database: Database, file: Path) -> ExportManifest:
    if not file.is_file():
        raise UserError("no such file. Name one that `benchwarden-app export` wrote.", file)
    try:
        with ZipFile(file) as packed:
            manifest = ExportManifest.model_validate_json(packed.read(MANIFEST_FILE))
            names = schema.table_names(manifest.revisions, file)
            if not names or names != set(manifest.rows):
                raise ValueError("tables are missing")
            with database.engine.begin() as connection:
                _drop_empty_tables(connection, database)
                upgrade(connection, manifest.revisions, file)
                _fill(connection, packed, manifest)
                upgrade(connection, ["heads"], file)
    except DBAPIError as error:
        raise PlatformError(
            f"cannot fill {database} ({driver_message(error)}). Nothing was changed."
        ) from None
    except _DAMAGE as error:
        if isinstance(error, ValidationError) and is_newer_format(error):
            raise too_new(file) from None
        problem = "this is not a complete export. Nothing was changed. Copy or export it again."
        raise UserError(problem, file) from None
    return manifest


def _drop_empty_tables(connection: Connection, database: Database) -> None:
    """Drop the App's tables if all are empty, since the export may have an older schema."""
    is_sqlite = connection.dialect.name == "sqlite"
    if is_sqlite:
        connection.exec_driver_sql("BEGIN IMMEDIATE")
    if not (revisions := schema.revisions_of(connection)):
        return
    tables = schema.tables(connection, schema.table_names(revisions, database))
    for table in tables:
        _refuse_rows(connection, table, database)
    for table in reversed(tables):
        if not is_sqlite:
            # The lock comes after the first check, so that an App in use is never blocked.
            name = connection.dialect.identifier_preparer.format_table(table)
            connection.exec_driver_sql(f"LOCK TABLE {name}")
            _refuse_rows(connection, table, database)
        table.drop(connection)
    connection.exec_driver_sql(f"DROP TABLE {schema.VERSION_TABLE}")


def _refuse_rows(connection: Connection, table: Table, database: Database) -> None:
    if connection.scalar(select(1).select_from(table).limit(1)):
        raise UserError(
            f"{database} is in use: its table '{table.name}' has rows. Nothing was changed. "
            "Set DATABASE_URL to a new database, and import before the App first starts on it."
        )


def _fill(connection: Connection, packed: ZipFile, manifest: ExportManifest) -> None:
    for table in schema.tables(connection, set(manifest.rows)):
        read, count = archive.row_reader(table), 0
        with packed.open(archive.table_file(table.name)) as content:
            while lines := content.readlines(_BYTES_AT_ONCE):
                connection.execute(insert(table), [read(line) for line in lines])
                count += len(lines)
        if count != manifest.rows[table.name]:
            raise ValueError("rows are missing")
        _advance_sequence(connection, table)


def _advance_sequence(connection: Connection, table: Table) -> None:
    """Move the id sequence past the imported rows, or PostgreSQL would start again at 1."""
    column = table.autoincrement_column
    if column is not None and connection.dialect.name == "postgresql":
        sequence = func.pg_get_serial_sequence(table.name, column.name)
        connection.execute(select(func.setval(sequence, func.max(column))))
