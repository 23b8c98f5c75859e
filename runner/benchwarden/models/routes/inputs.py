"""The inputs that a model is run on: the hub's standard ones, or the user's."""

import hashlib
import io
import re
from collections.abc import Sequence
from itertools import islice, product
from pathlib import Path

from benchwarden.errors import UserError
from benchwarden.models.checks import quoted
from benchwarden.models.hub import InputKind
from benchwarden.models.package.sheets import read_sheet
from benchwarden.tables.spreadsheets import csv_rows
from benchwarden.tables.text import read_text

ModelInputs = Sequence[str] | Path
"""The inputs are a list or a CSV file."""

_HEADERS = ("input", "smiles", "sequence", "text")
_HEADER_LINE = re.compile(rf'(?im)^(.*[,;\t])?[ "]*({"|".join(_HEADERS)})[ "]*([,;\t].*)?$')
_LONGEST_TITLE = 1000
_MAX_INPUTS = 1_000_000


def standard_inputs(kind: InputKind) -> list[str]:
    """Sort by checksum, so that the order is the same everywhere and any prefix is well mixed."""
    joined = map("".join, islice(product(*kind.parts), _MAX_INPUTS))
    return sorted(joined, key=lambda each: hashlib.sha256(each.encode()).digest())


def read_inputs(path: Path) -> list[str]:
    """Read a CSV with a header. If it has several columns, take the one named for inputs."""
    names, *rows = _records(path) or [[]]
    named = [at for at, name in enumerate(names) if name.lower() in _HEADERS]
    if any(names[1:]) and not named:
        raise UserError("which column holds the inputs? Name it 'input', or keep only it.", path)
    at = min(named, default=0)
    if odd := next((row for row in rows if any(row[len(names) :]) or len(row) <= at), None):
        problem = f"the row {quoted(','.join(odd))} does not fit the header."
        raise UserError(f"{problem} Put an input that holds commas in quotes.", path)
    if not (inputs := [row[at] for row in rows if row[at]]):
        raise UserError("no inputs in here. Write a header, and an input on each line.", path)
    return inputs


def _records(path: Path) -> list[list[str]]:
    # The reader of tables would split a plain list of sentences at its spaces.
    text = read_text(path)
    if header := _HEADER_LINE.search(text, endpos=_LONGEST_TITLE):
        text = text[header.start() :]
    separator = re.search("[;\t]", text.partition("\n")[0])
    rows = csv_rows(io.StringIO(text), separator[0] if separator else ",")
    return [cells for row in rows if any(cells := [cell.strip() for cell in row])]


def as_list(inputs: ModelInputs) -> Sequence[str]:
    return read_sheet(inputs, inputs.name).column(0) if isinstance(inputs, Path) else inputs


def input_key(input: str) -> str:
    return hashlib.md5(input.encode(), usedforsecurity=False).hexdigest()
