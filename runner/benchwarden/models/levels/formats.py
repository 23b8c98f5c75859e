"""Writing an output in each of the hub's three formats, and checking that it reads back."""

import json
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from benchwarden.models.checks import CheckResult, Fault, quoted
from benchwarden.models.package.columns import ModelColumn, number
from benchwarden.models.package.sheets import Sheet, read_sheet
from benchwarden.models.routes.inputs import input_key
from benchwarden.tables.spreadsheets import write_csv

Cell = float | str | None


@dataclass(frozen=True)
class TypedOutput:
    columns: Sequence[ModelColumn]
    inputs: Sequence[str]
    values: list[list[Cell]]

    @classmethod
    def of(cls, columns: Sequence[ModelColumn], inputs: Sequence[str], rows: Any) -> "TypedOutput":
        values = [[_typed(*each) for each in zip(row, columns, strict=True)] for row in rows]
        return cls(columns, list(inputs), values)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]


def round_trip(
    form: str, columns: Sequence[ModelColumn], inputs: Sequence[str], output: Sheet, folder: Path
) -> CheckResult:
    meant = TypedOutput.of(columns, inputs[: len(output.rows)], output.rows)
    name, write_and_read = FORMATS[form]
    try:
        read = write_and_read(meant, folder / f"results.{form}")
    except (ValueError, OverflowError) as error:
        fix = "Write plain text and finite numbers, and leave a cell empty for no result."
        raise Fault(f"The output cannot be stored as {name}: {error}.", fix) from None
    if read.inputs != meant.inputs:
        raise Fault(f"The inputs come back changed from {name}.", "Keep each to one plain line.")
    for row, back in zip(meant.values, read.values, strict=True):
        for column, value, got in zip(columns, row, back, strict=True):
            if not _survived(value, got):
                raise Fault(
                    f"In {quoted(column.name)}, {quoted(value)} comes back from {name} "
                    f"as {quoted(got)}.",
                    "Keep numbers within 32 bits: scale them, or declare another type.",
                )
    return CheckResult()


def _typed(cell: Any, column: ModelColumn) -> Cell:
    text = "" if cell is None else str(cell)
    if not column.is_numeric:
        return text or None
    value = number(text)
    if math.isnan(value):
        return None
    return int(value) if column.type == "integer" else value


def _survived(value: Cell, got: Cell) -> bool:
    if isinstance(value, int | float) and isinstance(got, int | float):
        return math.isclose(value, got, rel_tol=1e-6, abs_tol=1e-30)
    # Integers in HDF5 have no null.
    return value == got or (value is None and got == 0)


def _through_csv(output: TypedOutput, path: Path) -> TypedOutput:
    rows = (
        [input_key(input), input, *("" if cell is None else str(cell) for cell in row)]
        for input, row in zip(output.inputs, output.values, strict=True)
    )
    write_csv(path, [["key", "input", *output.names], *rows])
    sheet = read_sheet(path, path.name)
    return TypedOutput.of(output.columns, sheet.column(1), (row[2:] for row in sheet.rows))


def _through_json(output: TypedOutput, path: Path) -> TypedOutput:
    records = [
        {
            "input": {"key": input_key(input), "input": input, "text": input},
            "output": dict(zip(output.names, row, strict=True)),
        }
        for input, row in zip(output.inputs, output.values, strict=True)
    ]
    path.write_text(json.dumps(records, allow_nan=False))
    read = json.loads(path.read_bytes())
    inputs = [record["input"]["input"] for record in read]
    return TypedOutput.of(output.columns, inputs, (record["output"].values() for record in read))


def _through_hdf5(output: TypedOutput, path: Path) -> TypedOutput:
    import h5py

    text = h5py.string_dtype()
    types = {column.type for column in output.columns}
    kind, null = text, ""
    if types <= {"float", "integer"}:
        kind, null = (np.int32, "0") if types == {"integer"} else (np.float32, "nan")
    cells = [[null if cell is None else str(cell) for cell in row] for row in output.values]
    with h5py.File(path, "w", locking=False) as file, np.errstate(all="ignore"):
        values = np.array(cells, dtype=text if kind is text else np.float64)
        file["Values"] = values.astype(kind)
        file["Keys"] = np.array([input_key(input) for input in output.inputs], dtype=text)
        file["Inputs"] = np.array(output.inputs, dtype=text)
        file["Features"] = np.array(output.names, dtype=text)
    with h5py.File(path, locking=False) as file:
        read = file["Values"].asstr() if kind is text else file["Values"]
        return TypedOutput.of(output.columns, file["Inputs"].asstr()[:], read[:].tolist())


FORMATS: dict[str, tuple[str, Callable[[TypedOutput, Path], TypedOutput]]] = {
    "csv": ("CSV", _through_csv),
    "json": ("JSON", _through_json),
    "h5": ("HDF5", _through_hdf5),
}
