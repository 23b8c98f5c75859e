"""`benchwarden test-model`."""

from typing import Annotated

import typer

from benchwarden.errors import UserError


def test_model(id: Annotated[str, typer.Argument(metavar="ID", help="The model's id.")]) -> None:
    """Validate a packaged model, at one of four levels."""
    raise UserError(f"this version has no checks to run on {id}.")
