"""`benchwarden measure`: one measure of one table."""

from pathlib import Path
from typing import Annotated

import typer

from benchwarden.errors import UserError
from benchwarden.words import counted, printable, sentence


def measure(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A table, in any readable form.")],
    name: Annotated[str, typer.Argument(metavar="MEASURE", help="Such as pnear, mean or rmse.")],
    keys: Annotated[
        list[str] | None,
        typer.Argument(metavar="KEY=VALUE", help="Such as rmsd=rms, lambda=4 or top=10%."),
    ] = None,
    read: Annotated[
        str | None,
        typer.Option(metavar="KEYS", help="How to read the file, as in test.yml: '{header: 3}'."),
    ] = None,
) -> None:
    """Print one measure of a table, at full precision, as the last line."""
    from benchwarden.definitions.reading import read_option
    from benchwarden.execution.array_tables.client import RemoteArrays
    from benchwarden.pipeline.records.rows import meeting
    from benchwarden.science.expressions import parse
    from benchwarden.science.frame import Frame, Subset, Undefined
    from benchwarden.science.measures.measure import bind
    from benchwarden.tables.advice import advice
    from benchwarden.tables.arrays import TableFrame
    from benchwarden.tables.builder import TableError
    from benchwarden.tables.limits import MAX_TABLE_BYTES
    from benchwarden.tables.options import Take
    from benchwarden.tables.read import parse_table
    from benchwarden.tables.text import read_bytes

    options, declared = _options(keys or []), read_option(read or "")
    where = parse(options.pop("where")) if "where" in options else None
    bound = bind(name, options)
    data = read_bytes(file, MAX_TABLE_BYTES)
    arrays = RemoteArrays(None)  # a damaged file can hang a library beyond the reach of Ctrl-C
    try:
        table = parse_table(data, str(file), declared.options, arrays)
        if declared.missing == "skip" or declared.is_suite:
            table = table.having(bound.numeric_columns, bound.text_columns)
        rows: Frame = TableFrame(table)
        if where:
            rows = Subset(rows, meeting(where, rows).nonzero()[0])
        value, remark = bound(rows), bound.remark(rows)
    except Undefined as reason:
        raise UserError(f"{name} has no value: {reason}.", file) from None
    except TableError as error:
        # Any measure but the mean would be pointless for one value.
        take: Take = "last" if name == "mean" else "all"
        error.problem += advice(error, data, declared.options, bound.numeric_columns, arrays, take)
        raise
    finally:
        arrays.close()
    settings = " ".join(f"{key}={setting}" for key, setting in bound.options.items())
    print(printable(f"{name} of {counted(len(rows), 'row')}, with {settings}"))
    if remark:
        print(sentence(remark))
    print(repr(value))


def _options(words: list[str]) -> dict[str, str]:
    options: dict[str, str] = {}
    for word in words:
        key, equals, value = word.partition("=")
        if not (key and equals):
            raise UserError(
                f"'{word}' is not KEY=VALUE. Write it like column=rmsd, without spaces."
            )
        if key in options:
            raise UserError(f"the key '{key}' is given twice. Keep one.")
        options[key] = value
    return options
