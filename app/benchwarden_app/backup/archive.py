"""The export's format: a zip archive with a manifest, and a line of JSON for each row."""

import base64
import json
import zlib
from collections.abc import Callable
from datetime import datetime
from typing import Any, Literal
from zipfile import BadZipFile

from pydantic import BaseModel
from sqlalchemy import JSON, Column, ColumnElement, DateTime, LargeBinary, Table, Text, cast

from benchwarden.words import counted

MANIFEST_FILE = "benchwarden-export.json"
DAMAGE = (BadZipFile, EOFError, KeyError, RuntimeError, ValueError, zlib.error)
"""The errors of reading an archive that is damaged, encrypted or not an export."""


class ExportManifest(BaseModel):
    format: Literal[1] = 1
    revisions: list[str]
    """The migrations that the database had reached."""
    rows: dict[str, int]
    """The number of rows in each table."""

    def __str__(self) -> str:
        return f"{counted(sum(self.rows.values()), 'row')} of {counted(len(self.rows), 'table')}"


def table_file(table: str) -> str:
    return f"tables/{table}.jsonl"


def exported(column: Column[Any]) -> ColumnElement[Any]:
    """JSON is exported as text, so that JSON's null stays distinct from SQL's NULL."""
    return cast(column, Text).label(column.name) if isinstance(column.type, JSON) else column


def line_of(row: dict[str, object]) -> bytes:
    return json.dumps(row, default=_as_text).encode() + b"\n"


def row_reader(table: Table) -> Callable[[bytes], dict[str, object]]:
    """A function that converts a JSON line to column values."""
    readers = {column.name: _reader(column) for column in table.columns}

    def read(line: bytes) -> dict[str, object]:
        row = json.loads(line)
        return {key: None if row[key] is None else readers[key](row[key]) for key in readers}

    return read


def _as_text(value: bytes | datetime) -> str:
    return value.isoformat() if isinstance(value, datetime) else base64.b64encode(value).decode()


def _reader(column: Column[Any]) -> Callable[[Any], object]:
    if isinstance(column.type, JSON):
        column.type.none_as_null = True
        return lambda text: JSON.NULL if text == "null" else json.loads(text)
    if isinstance(column.type, LargeBinary):
        return base64.b64decode
    return datetime.fromisoformat if isinstance(column.type, DateTime) else lambda value: value
