"""`benchwarden measure`: one measure of one table."""

from pathlib import Path
from typing import Annotated

import typer

from benchwarden.errors import UserError
from benchwarden.words import counted, printable


def measure(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A table, in any readable form.")],
    name: Annotated[str, typer.Argument(metavar="MEASURE", help="Such as pnear, mean or rmse.")],
    keys: Annotated[
        list[str] | None,
        typer.Argument(metavar="KEY=VALUE", help="Such as rmsd=rms, lambda=4 or top=10%."),
    ] = None,
) -> None:
    """Print one measure of a table, at full precision, as the last line."""
    from benchwarden.science.frame import Undefined
    from benchwarden.science.measures.measure import bind
    from benchwarden.tables.arrays import TableFrame
    from benchwarden.tables.read import read_table

    bound = bind(name, _options(keys or []))
    table = read_table(file)
    try:
        value = bound(TableFrame(table))
    except Undefined as reason:
        raise UserError(f"{name} has no value: {reason}.", file) from None
    settings = " ".join(f"{key}={setting}" for key, setting in bound.options.items())
    print(printable(f"{name} of {counted(len(table), 'row')}, with {settings}"))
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
