"""`benchwarden compare`."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument

from benchwarden.cli import options
from benchwarden.result.state import State
from benchwarden.words import printable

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
    from benchwarden.result.next_steps import with_replays

    # Progress goes to standard error, so that `--json` prints nothing but JSON.
    comparison = api.compare_with_progress(
        test, base, head, lambda text: print(printable(text), file=sys.stderr)
    )
    if all(folders := [_result_folder(side, test) for side in (head, base)]):
        on_head, on_base = (f"benchwarden replay {shlex.quote(str(each))}" for each in folders)
        comparison = with_replays(comparison, on_head, f"{on_base} --out {options.BASE_REPLAY}")
    if as_json:
        print(comparison.model_dump_json(indent=1))
    else:
        from benchwarden.cli.display import show_comparison

        show_comparison(comparison)
    raise typer.Exit(_STATES.get(comparison.verdict, State.PASSED).exit_code)


def _result_folder(side: Path, test: str) -> Path | None:
    """None for a table, which cannot be replayed."""
    from benchwarden.result.store import RESULT_FILE

    folders = [side.parent] if side.name == RESULT_FILE else [side / test, side]
    return next((each for each in folders if (each / RESULT_FILE).is_file()), None)
