"""Lines below a header that are not rows: messages, totals and a last line that was cut short."""

import math
import re

from benchwarden.tables.header import KEY_NAMES, Header
from benchwarden.tables.lines import EXPLICIT, WHOLE_LINE
from benchwarden.tables.numbers import is_missing, is_number, parse_number
from benchwarden.tables.table import Table, TableError

_FAREWELL = re.compile(
    r"\W*(all |job |run )?(done|finished|completed?|elapsed|took|wrote|saved|exiting|bye"
    r"|(total|wall|cpu|run) ?time|normal termination|end of)\b(?![-_])",
    re.IGNORECASE,
)
_WORD = re.compile(r"[^\W\d_]{2,}[.:=!]*|=")
_SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average|avg):?", re.IGNORECASE)
_DECIMALS = re.compile(r"[-+]?[0-9]*[.,]([0-9]+(?:[eEdD][-+][0-9]+)?)")


def is_message(line: str, cells: list[str], header: Header) -> bool:
    """Whether a line after the last row is surely not a damaged row."""
    if not cells or is_number(cells[0]) or is_missing(cells[0]):
        return False
    starts_with_number = all(is_number(row[0]) for row in header.rows[:1])
    if header.delimiter == WHOLE_LINE:
        return starts_with_number and _FAREWELL.match(line) is not None
    if len(cells) == len(header.names):
        return (
            header.delimiter not in EXPLICIT and starts_with_number and bool(_FAREWELL.match(line))
        )
    if _FAREWELL.match(line):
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
    last = table.row(len(table) - 1)
    if not ends_in_newline:
        _check_ending(table)
    if any(map(_SUMMARY.fullmatch, last)):
        _check_summary(table, last)
    if header.delimiter not in EXPLICIT and len(table.names) > 1:
        _check_words(table)


def _check_ending(table: Table) -> None:
    *above, last = table.column(len(table.names) - 1)[-20:]
    found = [_DECIMALS.fullmatch(cell) for cell in above]
    decimals = [each[1] for each in found if each]
    if len(decimals) < len(above) or len(set(map(len, decimals))) > 1:
        return
    # Only a fixed format pads with zeros or writes an exponent in every row.
    is_fixed = any(
        len(each) > 1 and (each.endswith("0") or not each.isdigit()) for each in decimals
    )
    written = len(re.split("[.,]", f"{last}.")[1])
    if is_number(last) and (last.endswith(".") or (is_fixed and written < len(decimals[0]))):
        raise TableError(
            f"the file seems cut short: it stops at '{last}', with fewer digits than the rows "
            "above. If that is the whole number, end the line with a newline.",
            table.source,
            table.line(len(table) - 1),
        )


def _check_summary(table: Table, last: list[str]) -> None:
    for index in range(len(table.names)):
        parsed = [parse_number(cell, decimal_comma=True) for cell in table.column(index)]
        values = [value for value in parsed if value is not None]
        if len(values) < max(len(parsed), 3):
            continue
        total = sum(values[:-1])
        rounding = 10.0 ** -len(re.split("[.,]", f"{last[index]}.")[1])
        if any(
            math.isclose(values[-1], summary, rel_tol=1e-6, abs_tol=rounding / 2)
            for summary in (total, total / (len(values) - 1))
        ):
            raise TableError(
                "this row sums up the others, and would be measured as one more of them. "
                "Remove it, or start it with #.",
                table.source,
                table.line(len(table) - 1),
            )


def _check_words(table: Table) -> None:
    """Split at spaces, 'Elapsed 3.2' fits under 'score rmsd' and would add an RMSD of 3.2."""
    for index, name in enumerate(table.names):
        cells = table.column(index)
        if name.lower() not in KEY_NAMES and is_number(cells[0]):
            odd = _word_among_numbers(cells)
        elif index == 0 and not cells[0].endswith((":", "=")):
            odd = next((at for at, cell in enumerate(cells) if cell.endswith((":", "="))), None)
            odd = len(cells) - 1 if odd is None and _FAREWELL.match(cells[-1]) else odd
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
