"""`benchwarden-app export` and `import`: the whole database as one zip archive.

The archive holds a manifest, and a line of JSON for each row.
"""

import base64
import json
import os
import tempfile
import zlib
from collections.abc import Callable, Sequence
from datetime import datetime
from pathlib import Path
from typing import IO, Any, Literal
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import sqlalchemy as sa
from alembic.migration import MigrationContext
from pydantic import BaseModel, ValidationError
from sqlalchemy import Column, Connection, Table
from sqlalchemy.exc import DBAPIError, StatementError

from benchwarden.errors import PlatformError, UserError, too_new
from benchwarden.result.store import is_newer_format
from benchwarden.words import counted
from benchwarden_app.store.database import Database, driver_message, upgrade

MANIFEST_FILE = "benchwarden-export.json"
_DAMAGE = (BadZipFile, EOFError, KeyError, RuntimeError, ValueError, zlib.error)
"""The errors of reading an archive that is damaged, encrypted or not an export."""
_ROWS_AT_ONCE = 20
"""The batch is small, since a row may hold a file of 30 MB."""
_BYTES_AT_ONCE = 4 * 2**20
VERSION_TABLE = "alembic_version"


class ExportManifest(BaseModel):
    format: Literal[1] = 1
    revisions: list[str]
    """The migrations that the database had reached."""
    rows: dict[str, int]
    """The number of rows in each table."""

    def __str__(self) -> str:
        return f"{counted(sum(self.rows.values()), 'row')} of {counted(len(self.rows), 'table')}"


def _table_file(table: str) -> str:
    return f"tables/{table}.jsonl"


def _exported(column: Column[Any]) -> sa.ColumnElement[Any]:
    """JSON is exported as text, so that JSON's null stays distinct from SQL's NULL."""
    return (
        sa.cast(column, sa.Text).label(column.name) if isinstance(column.type, sa.JSON) else column
    )


def _as_text(value: bytes | datetime) -> str:
    return value.isoformat() if isinstance(value, datetime) else base64.b64encode(value).decode()


def _reader(column: Column[Any]) -> Callable[[Any], object]:
    if isinstance(column.type, sa.JSON):
        column.type.none_as_null = True
        return lambda text: sa.JSON.NULL if text == "null" else json.loads(text)
    if isinstance(column.type, sa.LargeBinary):
        return base64.b64decode
    return datetime.fromisoformat if isinstance(column.type, sa.DateTime) else lambda value: value


def export(database: Database, file: Path) -> ExportManifest:
    """Write an export while the App runs. An earlier one is replaced only by a complete one."""
    _refuse_other_file(file)
    file = file.resolve()  # A link to an earlier export stays a link.
    file.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".draft-", dir=file.parent) as scratch:
        (draft := Path(scratch, file.name)).touch(mode=0o600)
        with draft.open("wb") as content:
            try:
                manifest = _write(database, content)
            except DBAPIError as error:
                raise PlatformError(f"cannot read {database} ({driver_message(error)}).") from None
            content.flush()
            os.fsync(content.fileno())
        _refuse_other_file(file)  # The file may have appeared during the export.
        draft.replace(file)
    return manifest


def _refuse_other_file(file: Path) -> None:
    if os.path.lexists(file) and not (file.is_file() and _is_export(file)):
        raise UserError("this exists, and is not an export. Choose another name.", file)


def _is_export(file: Path) -> bool:
    """Whether the file is an export to which nothing, such as the App's keys, was added."""
    try:
        with ZipFile(file) as found:
            tables = ExportManifest.model_validate_json(found.read(MANIFEST_FILE)).rows
            own = {MANIFEST_FILE, "tables/", *map(_table_file, tables)}
            return own.issuperset(found.namelist())
    except _DAMAGE:
        return False


def _write(database: Database, content: IO[bytes]) -> ExportManifest:
    with database.engine.connect() as connection, ZipFile(content, "w", ZIP_DEFLATED) as packed:
        # All tables are read from one snapshot.
        if connection.dialect.name == "sqlite":
            connection.exec_driver_sql("BEGIN")
        else:
            connection.execution_options(isolation_level="REPEATABLE READ")
        if not (revisions := _revisions_of(connection)):
            raise UserError(
                f"the App has never used {database}. "
                "Set DATABASE_URL or BENCHWARDEN_DATA as for `benchwarden-app serve`."
            )
        tables = _reflect(connection, _table_names(revisions, database))
        rows = {table.name: _write_table(connection, table, packed) for table in tables}
        manifest = ExportManifest(revisions=revisions, rows=rows)
        packed.writestr(MANIFEST_FILE, manifest.model_dump_json(indent=1))
    return manifest


def _write_table(connection: Connection, table: Table, packed: ZipFile) -> int:
    every = sa.select(*map(_exported, table.columns)).order_by(*table.primary_key)
    count = 0
    with packed.open(_table_file(table.name), "w", force_zip64=True) as lines:
        for row in connection.execute(every.execution_options(yield_per=_ROWS_AT_ONCE)):
            lines.write(json.dumps(row._asdict(), default=_as_text).encode() + b"\n")
            count += 1
    return count


def import_(database: Database, file: Path) -> ExportManifest:
    """Fill an empty database in one transaction."""
    if not file.is_file():
        raise UserError("no such file. Name one that `benchwarden-app export` wrote.", file)
    try:
        with ZipFile(file) as packed:
            manifest = ExportManifest.model_validate_json(packed.read(MANIFEST_FILE))
            names = _table_names(manifest.revisions, file)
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
    except (*_DAMAGE, StatementError, TypeError) as error:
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
    if not (revisions := _revisions_of(connection)):
        return
    tables = _reflect(connection, _table_names(revisions, database))
    for table in tables:
        _refuse_rows(connection, table, database)
    for table in reversed(tables):
        if not is_sqlite:
            # The lock comes after the first check, so that an App in use is never blocked.
            name = connection.dialect.identifier_preparer.format_table(table)
            connection.exec_driver_sql(f"LOCK TABLE {name}")
            _refuse_rows(connection, table, database)
        table.drop(connection)
    connection.exec_driver_sql(f"DROP TABLE {VERSION_TABLE}")


def _refuse_rows(connection: Connection, table: Table, database: Database) -> None:
    if connection.scalar(sa.select(1).select_from(table).limit(1)):
        raise UserError(
            f"{database} is in use: its table '{table.name}' has rows. Nothing was changed. "
            "Set DATABASE_URL to a new database, and import before the App first starts on it."
        )


def _fill(connection: Connection, packed: ZipFile, manifest: ExportManifest) -> None:
    for table in _reflect(connection, set(manifest.rows)):
        readers, count = {column.name: _reader(column) for column in table.columns}, 0
        with packed.open(_table_file(table.name)) as content:
            while lines := content.readlines(_BYTES_AT_ONCE):
                connection.execute(sa.insert(table), [_values(line, readers) for line in lines])
                count += len(lines)
        if count != manifest.rows[table.name]:
            raise ValueError("rows are missing")
        _advance_sequence(connection, table)


def _values(line: bytes, readers: dict[str, Callable[[Any], object]]) -> dict[str, object]:
    """Convert a JSON line to column values."""
    row = json.loads(line)
    return {key: None if row[key] is None else readers[key](row[key]) for key in readers}


def _advance_sequence(connection: Connection, table: Table) -> None:
    """Move the id sequence past the imported rows, or PostgreSQL would start again at 1."""
    column = table.autoincrement_column
    if column is not None and connection.dialect.name == "postgresql":
        sequence = sa.func.pg_get_serial_sequence(table.name, column.name)
        connection.execute(sa.select(sa.func.setval(sequence, sa.func.max(column))))


def _revisions_of(connection: Connection) -> list[str]:
    """The migrations that the database has reached, or none if the App has never used it."""
    return sorted(MigrationContext.configure(connection).get_current_heads())


def _table_names(revisions: Sequence[str], source: object) -> set[str]:
    """The App's tables, found in a scratch database, since the real one may hold other tables."""
    with sa.create_engine("sqlite://", poolclass=sa.NullPool).begin() as scratch:
        upgrade(scratch, revisions, source)
        return set(sa.inspect(scratch).get_table_names()) - {VERSION_TABLE}


def _reflect(connection: Connection, names: set[str]) -> list[Table]:
    """The named tables, each after those that it refers to."""
    metadata = sa.MetaData()
    metadata.reflect(connection, only=list(names))
    return metadata.sorted_tables
