"""`benchwarden-app export`. It only reads, so the App can keep running."""

import os
import tempfile
from pathlib import Path
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile

from sqlalchemy import Connection, Table, select
from sqlalchemy.exc import DBAPIError

from benchwarden.errors import PlatformError, UserError
from benchwarden_app.backup import archive
from benchwarden_app.backup.archive import MANIFEST_FILE, ExportManifest
from benchwarden_app.store import schema
from benchwarden_app.store.database import Database, driver_message

_ROWS_AT_ONCE = 20
"""The batch is small, since a row may hold a file of 30 MB."""


def export(database: Database, file: Path) -> ExportManifest:
    """Write an export. An earlier one in `file` is replaced only when the new one is complete."""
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
            own = {MANIFEST_FILE, "tables/", *map(archive.table_file, tables)}
            return own.issuperset(found.namelist())
    except archive.DAMAGE:
        return False


def _write(database: Database, content: IO[bytes]) -> ExportManifest:
    with database.engine.connect() as connection, ZipFile(content, "w", ZIP_DEFLATED) as packed:
        # All tables are read from one snapshot.
        if connection.dialect.name == "sqlite":
            connection.exec_driver_sql("BEGIN")
        else:
            connection.execution_options(isolation_level="REPEATABLE READ")
        if not (revisions := schema.revisions_of(connection)):
            raise UserError(
                f"the App has never used {database}. "
                "Set DATABASE_URL or BENCHWARDEN_DATA as for `benchwarden-app serve`."
            )
        tables = schema.tables(connection, schema.table_names(revisions, database))
        rows = {table.name: _write_table(connection, table, packed) for table in tables}
        manifest = ExportManifest(revisions=revisions, rows=rows)
        packed.writestr(MANIFEST_FILE, manifest.model_dump_json(indent=1))
    return manifest


def _write_table(connection: Connection, table: Table, packed: ZipFile) -> int:
    every = select(*map(archive.exported, table.columns)).order_by(*table.primary_key)
    count = 0
    with packed.open(archive.table_file(table.name), "w", force_zip64=True) as lines:
        for row in connection.execute(every.execution_options(yield_per=_ROWS_AT_ONCE)):
            lines.write(archive.line_of(row._asdict()))
            count += 1
    return count
