"""`benchwarden compare`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument

from benchwarden.cli import options
from benchwarden.result.state import State

_STATES = {"regressed": State.FAILED, "inconclusive": State.INCONCLUSIVE}
_SIDE = "A result folder, or a table with the columns target and sample."


def compare(
    test: options.Test,
    base: Annotated[Path, Argument(metavar="BASE", help=_SIDE)],
    head: Annotated[Path, Argument(metavar="HEAD", help=_SIDE)],
    as_json: options.Json = False,
) -> None:
    """Say whether HEAD is worse than BASE, from samples that have been run."""
    from benchwarden.pipeline.comparison import api

    comparison = api.compare(test, base, head)
    if as_json:
        print(comparison.model_dump_json(indent=1))
    else:
        from benchwarden.cli.display import show_comparison

        show_comparison(comparison)
    raise typer.Exit(_STATES.get(comparison.verdict, State.PASSED).exit_code)
