"""`benchwarden action`: the steps of `action.yml`. Hidden, since only the action calls it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from benchwarden.cli import options
from benchwarden.errors import BenchwardenError, UserError
from benchwarden.result.state import State
from benchwarden.words import printable

if TYPE_CHECKING:
    from benchwarden.github.action.steps import Steps
    from benchwarden.pipeline.runs.settings import RunSettings

app = typer.Typer()
_MAY_HAVE_JOBS = "may-have-jobs"


@app.command()
def plan() -> None:
    from benchwarden.github.action.steps import Steps

    Steps.begin().plan()


@app.command()
def run(folder: Path) -> None:
    from benchwarden.pipeline.runs.dropping import find_dropped

    steps = _steps(folder)
    running = steps.running(
        lambda project, words: find_dropped(
            project, words, _settings(steps), lambda text: print(printable(text))
        )
    )
    with _leaving_it_to_the_app(steps), running as tests, _noting_an_orderly_end(folder):
        if not tests:
            print("The tests that were asked for run on other platforms.")
        raise typer.Exit(_carry_out(steps, tests).exit_code if tests else 0)


@app.command()
def clean_up(folder: Path) -> None:
    """After a run step that was cancelled or killed. One that detached keeps its jobs."""
    if (folder / _MAY_HAVE_JOBS).exists():
        cancel(folder)


@app.command()
def cancel(folder: Path) -> None:
    """The App takes its success to mean that nothing of the run is left. It needs no checkout."""
    from benchwarden.definitions.project import load_project
    from benchwarden.pipeline.runs.cancelling import cancel_run
    from benchwarden.pipeline.runs.folder import RunFolder, run_id
    from benchwarden.pipeline.runs.opening import state_folder

    steps = _steps(folder)
    if steps.request.problem:
        raise UserError(steps.request.problem)
    how = _settings(steps)
    project = replace(load_project(steps.settings.parent), root=Path.cwd())
    path = state_folder(project, how.platform, how.state, how.untrusted) / "runs" / run_id(how.id)
    # Without a folder, it was stopped before it began.
    if path.is_dir():
        cancel_run(RunFolder(path))
    print(f"Cancelled {how.id}: nothing of it is left running.")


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


@contextmanager
def _leaving_it_to_the_app(steps: "Steps") -> Iterator[None]:
    """Its workflow runs belong to the default branch, which another commit's test must not mark."""
    try:
        yield
    except (typer.Exit, BenchwardenError) as end:
        if not steps.inputs.order or end.exit_code == State.CANCELLED.exit_code:
            raise
        if isinstance(end, BenchwardenError):
            print(printable(f"error: {end}"), file=sys.stderr)


def _carry_out(steps: "Steps", tests: list[str]) -> State:
    from benchwarden.cli.commands.bisect import bisect_and_report
    from benchwarden.cli.commands.run import run_and_report

    project, how = options.open_project(None, steps.settings), _settings(steps)
    if steps.operation == "bisect":
        good, bad = steps.inputs.base, steps.context.commit
        return bisect_and_report(project, tests[0], good, bad, how)
    return run_and_report(project, tests, how)


def _settings(steps: "Steps") -> "RunSettings":
    from benchwarden.pipeline.runs.settings import RunSettings

    inputs = steps.inputs
    in_background = bool(inputs.order and inputs.order.low_priority)
    return RunSettings(
        out=steps.results,
        workflow="app" if inputs.order else "action",
        state=Path(inputs.state).expanduser() if inputs.state else None,
        id=steps.run_id,
        seeds_from=steps.seeds_from,
        # Such a run may have ended just as it gave way, and the App may not have learned how.
        retries_crashes=not in_background,
        debug=inputs.debug,
        revision=steps.context.commit,
        base=steps.base,
        full=steps.request.full,
        platform=steps.request.platform or None,
        max_wait=options.seconds("max-wait", inputs.max_wait) if inputs.max_wait else None,
        untrusted=steps.untrusted,
        low_priority=in_background,
    )


def _steps(folder: Path) -> "Steps":
    from benchwarden.github.action.steps import Steps

    return Steps(folder)
