"""`benchwarden action`: the steps of `action.yml`. Hidden, since only the action calls it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from benchwarden.cli import cancel as cancel_command
from benchwarden.cli import run as run_command
from benchwarden.errors import BenchwardenError, UserError
from benchwarden.result.state import State

if TYPE_CHECKING:
    from benchwarden.github.action.steps import Steps

app = typer.Typer()
_MAY_HAVE_JOBS = "may-have-jobs"


@app.command()
def plan() -> None:
    from benchwarden.github.action.steps import Steps

    Steps.begin().plan()


@app.command()
def run(folder: Path) -> None:
    steps = _steps(folder)
    with steps.running() as request, _noting_an_orderly_end(folder):
        run_command.run(
            tests=request.patterns,
            out=steps.results,
            rev=steps.context.commit,
            debug=steps.inputs.debug,
            max_wait=steps.inputs.max_wait or None,
            **_which_run(steps),
        )


@app.command()
def clean_up(folder: Path) -> None:
    """After a run step that was cancelled or killed. One that detached keeps its jobs."""
    if (folder / _MAY_HAVE_JOBS).exists():
        # No such run: it was killed before it began.
        with suppress(UserError):
            cancel_command.cancel(**_which_run(_steps(folder)))


@app.command()
def collect(folder: Path) -> None:
    _steps(folder).collect()


@app.command()
def pack(folder: Path, report_url: str) -> None:
    _steps(folder).pack(report_url)


@app.command()
def publish(folder: Path) -> None:
    raise typer.Exit(0 if _steps(folder).publish() else 1)


@contextmanager
def _noting_an_orderly_end(folder: Path) -> Iterator[None]:
    (folder / _MAY_HAVE_JOBS).touch()
    try:
        yield
    except (typer.Exit, BenchwardenError) as end:
        if end.exit_code != State.CANCELLED.exit_code:
            (folder / _MAY_HAVE_JOBS).unlink()
        raise


def _which_run(steps: "Steps") -> dict[str, Any]:
    return {
        "id": steps.run_id,
        "state": Path(steps.inputs.state).expanduser() if steps.inputs.state else None,
        "platform": steps.request.platform or None,
        "untrusted": steps.context.from_fork,
        "settings": steps.settings,
    }


def _steps(folder: Path) -> "Steps":
    from benchwarden.github.action.steps import Steps

    return Steps(folder)
