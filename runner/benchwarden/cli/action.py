"""`benchwarden action`: the steps of `action.yml`. Hidden, since only the action calls it."""

from pathlib import Path
from typing import TYPE_CHECKING

import typer

from benchwarden.cli import run as run_command

if TYPE_CHECKING:
    from benchwarden.github.action.steps import Steps

app = typer.Typer()


@app.command()
def plan() -> None:
    from benchwarden.github.action.steps import Steps

    Steps.begin().plan()


@app.command()
def run(folder: Path) -> None:
    steps = _steps(folder)
    with steps.running() as request:
        run_command.run(
            tests=request.patterns,
            out=steps.results,
            state=Path(steps.inputs.state).expanduser() if steps.inputs.state else None,
            id=steps.run_id,
            debug=steps.inputs.debug,
            platform=request.platform or None,
            max_wait=steps.inputs.max_wait or None,
            untrusted=steps.context.from_fork,
            settings=steps.settings,
        )


@app.command()
def collect(folder: Path) -> None:
    _steps(folder).collect()


@app.command()
def pack(folder: Path, report_url: str) -> None:
    _steps(folder).pack(report_url)


@app.command()
def publish(folder: Path) -> None:
    raise typer.Exit(0 if _steps(folder).publish() else 1)


def _steps(folder: Path) -> "Steps":
    from benchwarden.github.action.steps import Steps

    return Steps(folder)
