"""`benchwarden bisect`."""

from __future__ import annotations

import json
import sys
from contextlib import redirect_stdout
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from benchwarden.cli import options
from benchwarden.result.state import State

if TYPE_CHECKING:
    from benchwarden.definitions.project import Project
    from benchwarden.pipeline.runs.settings import RunSettings


@options.with_run_options(out=Path("benchwarden-bisect"), without=["rev"])
def bisect(
    test: options.Test,
    good: Annotated[str, Option("--good", metavar="REV", help="A commit where it was well.")],
    bad: Annotated[
        str, Option("--bad", metavar="REV", help="A later one where it is not.")
    ] = "HEAD",
    as_json: options.Json = False,
    rev: Annotated[
        str | None,
        Option("--rev", metavar="REV", help="Take the test from this commit, not from here."),
    ] = None,
    *,
    shared: options.RunOptions,
) -> None:
    """Find the commit that broke a test, or made its results worse."""
    settings = replace(shared.run_settings(), revision=rev)
    project = options.open_project([test], shared.settings)
    raise typer.Exit(bisect_and_report(project, test, good, bad, settings, as_json).exit_code)


def bisect_and_report(
    project: Project, test: str, good: str, bad: str, settings: RunSettings, as_json: bool = False
) -> State:
    from benchwarden.cli.display import Display
    from benchwarden.pipeline.bisection.candidates import first_parents
    from benchwarden.pipeline.bisection.command import find_the_commit, for_bisecting
    from benchwarden.pipeline.run_tests import run_tests
    from benchwarden.pipeline.runs.planned_run import just_one
    from benchwarden.pipeline.runs.settings import Purpose

    history = first_parents(project.root, good, bad)
    settings = replace(
        settings, purpose=Purpose.BISECTION, commit_range=f"{history[0].sha}..{history[-1].sha}"
    )
    choose = just_one(test, project.root)
    with redirect_stdout(sys.stderr if as_json else sys.stdout), Display() as display:
        [result] = run_tests(
            project,
            lambda *at: list(map(for_bisecting, choose(*at))),
            settings,
            display,
            partial(find_the_commit, history),
        )
        display.close_run([result], settings.out / "index.html")
    if as_json:
        found = result.bisection.model_dump(mode="json") if result.bisection else {"culprit": None}
        print(json.dumps({"state": result.state, "reason": result.reason} | found, indent=1))
    return result.state
