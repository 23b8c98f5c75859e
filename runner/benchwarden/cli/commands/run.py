"""`benchwarden run`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from benchwarden.cli import options
from benchwarden.result.state import State, gravest
from benchwarden.words import printable

if TYPE_CHECKING:
    from benchwarden.definitions.catalog import Dropped
    from benchwarden.definitions.project import Project
    from benchwarden.pipeline.runs.planned_run import Choice
    from benchwarden.pipeline.runs.settings import RunSettings


@options.with_run_options(out=options.RESULTS)
def run(
    tests: options.Tests = None,
    debug: Annotated[bool, Option("--debug", help="2 targets x 2 samples, not judged.")] = False,
    base: Annotated[
        str | None, Option("--base", metavar="REV", help="Compare with this commit.")
    ] = None,
    full: Annotated[
        bool, Option("--full", help="With --base, run every sample of both sides anew.")
    ] = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show the commands and the estimated cost.")
    ] = False,
    exclude: Annotated[
        list[str] | None, Option(metavar="PATTERN", help="Leave out these tests. Repeatable.")
    ] = None,
    target: Annotated[
        list[str] | None, Option(metavar="NAME", help="Run only these targets. Repeatable.")
    ] = None,
    *,
    shared: options.RunOptions,
) -> None:
    """Run tests and write their results."""
    project = options.open_project(tests, shared.settings)
    settings = replace(shared.run_settings(), debug=debug, base=base, full=full)
    settings = replace(settings, excluded=exclude or (), targets=target or ())
    if dry_run:
        return _describe(project, tests or (), settings)
    raise typer.Exit(run_and_report(project, tests or (), settings).exit_code)


def run_and_report(project: Project, wanted: Sequence[str], settings: RunSettings) -> State:
    from benchwarden.cli.display import Display
    from benchwarden.cli.stale_builds import with_build_check, with_header_check
    from benchwarden.pipeline.output.result_folder import folder_for
    from benchwarden.pipeline.run_tests import judge_the_head, run_tests

    settings, dropped = _with_dropped(project, wanted, settings)
    with Display() as display:
        choose = _choice(project, wanted, settings, dropped)
        choose = with_build_check(choose, display.note)
        plan = with_header_check(judge_the_head)
        results = run_tests(project, choose, settings, display, plan, _reported(dropped, settings))
        display.close_run(results, folder_for(settings.out, results) / "index.html")
    states = {result.state for result in results}
    # The caller must resume an unfinished run, even if a test has failed already.
    return State.RUNNING if any(state.is_unfinished for state in states) else gravest(states)


def _describe(project: Project, wanted: Sequence[str], settings: RunSettings) -> None:
    from benchwarden.pipeline.dry_run import describe_run
    from benchwarden.pipeline.run_tests import opened

    settings, dropped = _with_dropped(project, wanted, settings)
    choose = _choice(project, wanted, settings, dropped)
    with opened(project, choose, settings, print) as planned_run:
        for line in describe_run(planned_run):
            print(printable(line))
    for test in _reported(dropped, settings):
        print(printable(f"{test.name}: nothing runs, since this change {test.edit}."))


def _choice(
    project: Project, wanted: Sequence[str], settings: RunSettings, dropped: Sequence[Dropped]
) -> Choice:
    from benchwarden.pipeline.runs.planned_run import by_name

    return by_name(
        wanted,
        project.root,
        dropped,
        needs_cutoffs=not settings.debug,
        platform=settings.platform,
        excluded=settings.excluded,
    )


def _reported(dropped: Sequence[Dropped], settings: RunSettings) -> list[Dropped]:
    from benchwarden.definitions.catalog import matches

    return [each for each in dropped if not any(matches(each.name, p) for p in settings.excluded)]


def _with_dropped(
    project: Project, wanted: Sequence[str], settings: RunSettings
) -> tuple[RunSettings, list[Dropped]]:
    """Find the deleted tests. The run needs its id first, to record the snapshots this makes."""
    from benchwarden.pipeline.runs.dropped_tests import find_dropped
    from benchwarden.pipeline.runs.folder import run_id

    settings = replace(settings, id=run_id(settings.id))
    found = find_dropped(project, wanted, settings, lambda text: print(printable(text)))
    return settings, [each for each in found if each.platform == (settings.platform or "")]
