"""Lines below a header that are not rows: messages, totals and a last line that was cut short."""

import math
import re

from benchwarden.tables.builder import TableError
from benchwarden.tables.formats.header import KEY_NAMES, Header
from benchwarden.tables.formats.lines import EXPLICIT, WHOLE_LINE
from benchwarden.tables.numbers import is_missing, is_number, parse_number
from benchwarden.tables.table import Table

_CLOSING = re.compile(
    r"\W*(all |job |run )?(done|finished|completed?|elapsed|took|wrote|saved|exiting|bye"
    r"|(total|wall|cpu|run) ?time|normal termination|end of)\b(?![-_])",
    re.IGNORECASE,
)
_TROUBLE = re.compile(r"fail|fault|error\b|abort|killed|crash|timed? ?out", re.IGNORECASE)
_WORD = re.compile(r"[^\W\d_]{2,}[.:=!]*|=")
SUMMARY = re.compile(r"(grand )?(totals?|sum|(?P<mean>mean|average|avg)):?", re.IGNORECASE)
_FOOTER_ROWS = 4
_STATUS_NAMES = {"status", "state", "result", "outcome"}
_DECIMALS = re.compile(r"[-+]?[0-9]*[.,]([0-9]+(?:[eEdD][-+][0-9]+)?)")


def is_message(line: str, cells: list[str], header: Header) -> bool:
    """Whether a line after the last row is surely not a damaged row."""
    if not cells or is_number(cells[0]) or is_missing(cells[0]) or _TROUBLE.search(line):
        return False
    starts_with_number = all(is_number(row[0]) for row in header.rows[:1])
    if header.delimiter == WHOLE_LINE:
        return starts_with_number and _CLOSING.match(line) is not None
    if len(cells) == len(header.names):
        return starts_with_number and " " in line and _CLOSING.match(line) is not None
    if _CLOSING.match(line):
        return True
    words = line.split()
    if header.delimiter in EXPLICIT:
        names_have_spaces = any(" " in row[0] for row in header.rows)
        is_sentence = len(words) > 1 and not names_have_spaces and not is_number(words[0])
        return len(cells) == 1 and is_sentence and not all(map(is_number, words[1:]))
    return starts_with_number and len(words) > 1 and sum(map(is_number, words)) * 2 < len(words)


def check_rows(table: Table, header: Header, ends_in_newline: bool) -> None:
    """Refuse rows that have the right number of cells by accident."""
    if len(table) < 2:
        return
    if not ends_in_newline:
        check_ending(table)
    for row in range(max(len(table) - _FOOTER_ROWS, 2), len(table)):
        _check_summary(table, row)
    if header.delimiter not in EXPLICIT and len(table.names) > 1:
        _check_words(table)


def check_ending(table: Table) -> None:
    """Refuse a file without a final newline if it seems to stop in the middle of a number."""
    *above, last = table.column(len(table.names) - 1)[-20:]
    found = [_DECIMALS.fullmatch(cell) for cell in above]
    decimals = [each[1] for each in found if each]
    if not above or len(decimals) < len(above) or len(set(map(len, decimals))) > 1:
        return
    # Only a fixed format pads with zeros or writes an exponent in every row.
    is_fixed = any(
        len(each) > 1 and (each.endswith("0") or not each.isdigit()) for each in decimals
    )
    if is_number(last) and (
        last.endswith(".") or (is_fixed and _decimals(last) < len(decimals[0]))
    ):
        raise TableError(
            f"the file seems cut short: it stops at '{last}', with fewer digits than the rows "
            "above. If that is the whole number, end the line with a newline.",
            table.source,
            table.line(len(table) - 1),
        )


def _check_summary(table: Table, row: int) -> None:
    """Refuse a total or a mean. Its label is not enough, since 'mean' may name a method."""
    label = next(filter(None, map(SUMMARY.fullmatch, table.row(row))), None)
    if not label:
        return
    matches = []
    for index, column in enumerate(table.columns()):
        cells = column[: row + 1]
        values = [value for cell in cells if (value := parse_number(cell, True)) is not None]
        if len(values) == len(cells) and len(set(values)) > 1 and table.names[index]:
            summary = sum(values[:-1]) / (row if label["mean"] else 1)
            rounding = 10.0 ** -_decimals(cells[-1]) / 2
            matches.append(math.isclose(values[-1], summary, rel_tol=1e-6, abs_tol=rounding))
    if matches and sum(matches) * 2 >= len(matches):
        raise TableError(
            "this row sums up the others, and would be measured as one more of them. "
            "Remove it, or start it with #.",
            table.source,
            table.line(row),
        )


def _decimals(cell: str) -> int:
    return len(re.split("[.,]", f"{cell}.")[1])


def _check_words(table: Table) -> None:
    """Refuse a message that fits the columns, such as 'Elapsed 3.2' under 'score rmsd'."""
    for index, (name, cells) in enumerate(zip(table.names, table.columns(), strict=True)):
        if name.lower() not in KEY_NAMES and is_number(cells[0]) and table.names[0] != "target":
            odd = _word_among_numbers(cells)
        elif index == 0 and name.lower() not in _STATUS_NAMES and not cells[0].endswith((":", "=")):
            odd = next((at for at, cell in enumerate(cells) if cell.endswith((":", "="))), None)
            odd = len(cells) - 1 if odd is None and _CLOSING.match(cells[-1]) else odd
        else:
            continue
        if odd is not None and any(map(is_number, table.row(odd))):
            raise TableError(
                f"this looks like a message, not a row: it has '{cells[odd]:.60}' under '{name}'. "
                "Print messages to standard error; if it is a row, separate cells with commas.",
                table.source,
                table.line(odd),
            )


def _word_among_numbers(cells: list[str]) -> int | None:
    words = [
        at
        for at, cell in enumerate(cells)
        if not cell[-1:].isdigit()
        and _WORD.fullmatch(cell)
        and not (is_number(cell) or is_missing(cell))
    ]
    return words[0] if words else None
