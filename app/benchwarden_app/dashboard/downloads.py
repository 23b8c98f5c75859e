"""A stored table, made safe to open in a spreadsheet. Code under test may have written it."""

import csv
import io
import re
from types import SimpleNamespace

from benchwarden.tables.spreadsheets import csv_rows, escape_formula, unescape_formula

_PLAIN_NUMBER = r"(?<=,)-[0-9]++(?>\.[0-9]*+)?(?>[eE][-+]?[0-9]++)?[,\n]"
_DOUBTFUL = re.compile(rf"""(?:^|[,;\t\r\n])[ "]*+(?!{_PLAIN_NUMBER})(?:[-+=@\t\r]|(?i:sep)=)""")
# With another delimiter a whole line is one cell, and Excel takes `sep=` as a choice of delimiter.
_DOUBTFUL_LINE = re.compile(r" *+(?:[-+]|(?i:sep)=)")


def without_formulas(table: bytes) -> str:
    """Escape cells that a spreadsheet would run as formulas. Escaped cells are not changed."""
    text = table.decode("utf-8-sig", errors="replace").replace("\0", "\ufffd")
    if not _DOUBTFUL.search(text):  # Most tables need no escaping, and parsing them is slow.
        return text
    guarded = io.StringIO(newline="")
    # Only when its lines end in CRLF does the writer quote a cell that holds a lone CR.
    writer = csv.writer(SimpleNamespace(write=lambda line: guarded.write(f"{line[:-2]}\n")))
    for row in csv_rows(io.StringIO(text, newline="")):
        cells = [escape_formula(unescape_formula(cell)) for cell in row]
        if cells and _DOUBTFUL_LINE.match(cells[0]):
            cells[0] = f"'{cells[0]}"
        writer.writerow(cells)
    return guarded.getvalue()
