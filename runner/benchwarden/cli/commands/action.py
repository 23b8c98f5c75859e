"""`benchwarden action`: the steps of `action.yml`. Hidden, since only the action calls it."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from benchwarden.cli import options
from benchwarden.errors import BenchwardenError, UserError
from benchwarden.result.state import State
from benchwarden.words import printable

if TYPE_CHECKING:
    from benchwarden.github.action.steps import ActionSteps
    from benchwarden.pipeline.runs.settings import RunSettings

app = typer.Typer()
_MAY_HAVE_JOBS = "may-have-jobs"


@app.command()
def plan() -> None:
    from benchwarden.github.action.steps import ActionSteps

    ActionSteps.begin()


@app.command()
def run(folder: Path) -> None:
    from benchwarden.pipeline.runs.dropped_tests import find_dropped

    steps = _steps(folder)
    selection = steps.run(
        lambda project, words: find_dropped(
            project, words, _settings(steps), lambda text: print(printable(text))
        )
    )
    try:
        with selection as tests:
            if not tests:
                print("The tests that were asked for run on other platforms.")
            (folder / _MAY_HAVE_JOBS).touch()
            raise typer.Exit(_run_or_bisect(steps, tests).exit_code if tests else 0)
    except (typer.Exit, BenchwardenError) as end:
        if end.exit_code == State.CANCELLED.exit_code:
            raise
        (folder / _MAY_HAVE_JOBS).unlink(missing_ok=True)
        # The App's workflow runs belong to the default branch, which a test must not turn red.
        if not steps.plan.is_from_app:
            raise
        if isinstance(end, BenchwardenError):
            print(printable(f"error: {end}"), file=sys.stderr)


@app.command()
def clean_up(folder: Path) -> None:
    """Cancel the jobs of a run step that was cancelled or killed, but not of one that detached."""
    if (folder / _MAY_HAVE_JOBS).exists():
        cancel(folder)


@app.command()
def cancel(folder: Path) -> None:
    """Cancel the run, without a checkout. To the App, success means that nothing is left."""
    from benchwarden.definitions.project import load_project
    from benchwarden.pipeline.runs.cancel import cancel_run
    from benchwarden.pipeline.runs.folder import RunFolder, run_id
    from benchwarden.pipeline.runs.planned_run import state_folder

    steps = _steps(folder)
    if steps.plan.problem:
        raise UserError(steps.plan.problem)
    settings = _settings(steps)
    project = replace(load_project(steps.settings.parent), root=Path.cwd())
    state = state_folder(project, settings.platform, settings.state, settings.untrusted)
    path = state / "runs" / run_id(settings.id)
    # A run that was stopped before it began has no folder.
    if path.is_dir():
        cancel_run(RunFolder(path))
    print(f"Cancelled {settings.id}: nothing of it is left running.")


@app.command()
def collect(folder: Path) -> None:
    _steps(folder).collect()


@app.command()
def pack(folder: Path, report_url: str) -> None:
    _steps(folder).pack(report_url)


@app.command()
def publish(folder: Path) -> None:
    raise typer.Exit(0 if _steps(folder).publish() else 1)


def _run_or_bisect(steps: "ActionSteps", tests: list[str]) -> State:
    from benchwarden.cli.commands.bisect import bisect_and_report
    from benchwarden.cli.commands.run import run_and_report

    project, settings = options.open_project(None, steps.settings), _settings(steps)
    if steps.plan.operation == "bisect":
        good, bad = steps.plan.base or steps.plan.commit, steps.plan.commit
        return bisect_and_report(project, tests[0], good, bad, settings)
    return run_and_report(project, tests, settings)


def _settings(steps: "ActionSteps") -> "RunSettings":
    from benchwarden.pipeline.runs.settings import RunSettings

    plan, context = steps.plan, steps.context
    return RunSettings(
        out=steps.results,
        workflow="app" if plan.is_from_app else "action",
        state=Path(plan.state).expanduser() if plan.state else None,
        id=plan.run_id(context),
        # A pull request's commit gets the same seeds whichever labels, base or number it has.
        seeds_from=plan.commit if context.pull_request and not plan.is_from_app else None,
        # A low-priority run may have ended just as it was preempted, without the App learning how.
        retries_crashes=not plan.low_priority,
        debug=plan.debug,
        revision=plan.commit,
        base=plan.compared_with,
        full=plan.full,
        platform=plan.platform or None,
        max_wait=options.seconds("max-wait", plan.max_wait) if plan.max_wait else None,
        untrusted=plan.untrusted,
        low_priority=plan.low_priority,
    )


def _steps(folder: Path) -> "ActionSteps":
    from benchwarden.github.action.steps import ActionSteps

    return ActionSteps(folder)
