"""The inputs that a model is tried on, beyond its example."""

import hashlib
import re
from itertools import cycle, islice, product
from pathlib import Path

from benchwarden.errors import UserError
from benchwarden.models.findings import Fault
from benchwarden.models.hub import InputKind
from benchwarden.models.sheets import Sheet, read_sheet
from benchwarden.tables.read import read_table
from benchwarden.tables.text import read_text

_HEADERS = ("input", "smiles", "sequence", "text")
_MOST = 1_000_000


def shared_inputs(kind: InputKind) -> list[str]:
    """In an order that is the same everywhere, and whose every start is a fair mixture."""
    joined = map("".join, islice(product(*kind.parts), _MOST))
    return sorted(joined, key=lambda each: hashlib.sha256(each.encode()).digest())


def own_inputs(path: Path) -> list[str]:
    """A CSV with a header. Of several columns, the one that is named for inputs."""
    if not path.is_file():
        raise UserError("there is no such file of inputs. Check its name and folder.", path)
    sheet = _read(path)
    named = [at for at, name in enumerate(sheet.names) if name.lower() in _HEADERS]
    if len(sheet.names) > 1 and not named:
        raise UserError("which column holds the inputs? Name it 'input', or keep only it.", path)
    if not (inputs := [cell.strip() for cell in sheet.column(min(named, default=0)) if cell]):
        raise UserError("no inputs in here. Write a header, and an input on each line.", path)
    return inputs


def _read(path: Path) -> Sheet:
    # The reader of tables would split a plain list of sentences at its spaces.
    if re.match(r"[^\n]*[;\t]", read_text(path)):
        table = read_table(path)
        return Sheet(list(table.names), [list(row) for row in table.rows()])
    try:
        return read_sheet(path, "the file")
    except Fault as fault:
        raise UserError(f"{fault} {fault.finding.mend}", path) from None


def first(count: int, inputs: list[str]) -> list[str]:
    """A list that is too short is repeated."""
    return list(islice(cycle(inputs), count))
