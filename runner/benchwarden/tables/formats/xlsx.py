"""Excel's workbooks. A sheet is written out as text, and then read like any other table."""

import csv
import io
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import islice

from benchwarden.compression import check_unpacked_size
from benchwarden.errors import UserError
from benchwarden.tables.builder import TableError, storable
from benchwarden.tables.limits import MAX_CELLS

_MOST_ROWS = 1_048_576  # Excel's own limit


def is_workbook(data: bytes) -> bool:
    return data.startswith(b"PK\x03\x04") and b"xl/workbook.xml" in data


def sheets(data: bytes, source: str) -> dict[str, str]:
    """The visible sheets that are not empty, by name. A formula gives its stored result."""
    import openpyxl

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            check_unpacked_size(sum(each.file_size for each in archive.infolist()), source)
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            with closing(book):
                found, size = {}, 0
                for sheet in (each for each in book.worksheets if each.sheet_state == "visible"):
                    sheet.reset_dimensions()  # some programs store a wrong size
                    rows = islice(sheet.iter_rows(values_only=True), _MOST_ROWS)
                    found[sheet.title] = text = _as_text(rows, source)
                    check_unpacked_size(size := size + len(text), source)
    except UserError:
        raise
    except Exception as error:  # the library passes on whatever a damaged file causes
        raise TableError(f"the workbook cannot be read ({error!s:.100}).", source) from None
    return {name: text for name, text in found.items() if text.strip()}


def _as_text(rows: Iterable[Iterable[object]], source: str) -> str:
    held, width, size = [], 0, 0
    for row in rows:
        cells = list(_cells(row))
        check_unpacked_size(size := size + len(cells) + sum(map(len, cells)), source)
        while cells and not cells[-1]:
            cells.pop()
        held.append(cells)
        if len(held) * (width := max(width, len(cells))) > MAX_CELLS:
            raise TableError(f"a sheet has over {MAX_CELLS:,} cells. Write fewer.", source)
    # Columns to the left of the table are no part of it.
    margin = min((next(at for at, c in enumerate(each) if c) for each in held if each), default=0)
    text = io.StringIO()
    padded = (each and each[margin:] + [""] * (width - len(each)) for each in held)
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(padded)
    return text.getvalue()


def _cells(row: Iterable[object]) -> Iterator[str]:
    """A row of the sheet stays one line, so that messages give its number."""
    return ("" if value is None else storable(" ".join(str(value).split())) for value in row)
