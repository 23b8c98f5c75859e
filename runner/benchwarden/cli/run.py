"""`benchwarden run`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from benchwarden.cli.projects import Tests, open_tests
from benchwarden.errors import UserError
from benchwarden.result.state import State, gravest

if TYPE_CHECKING:
    from benchwarden.definitions.project import Project
    from benchwarden.pipeline.settings import RunSettings


def run(
    tests: Tests = None,
    out: Annotated[Path, Option(metavar="DIR", file_okay=False, help="For the results.")] = Path(
        "benchwarden-results"
    ),
    state: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            file_okay=False,
            help="For journals and environments. Default: the platform's, or ~/.cache/benchwarden.",
        ),
    ] = None,
    jobs: Annotated[
        int | None,
        Option("-j", "--jobs", metavar="N", min=1, max=4096, help="CPUs to use. Default: all."),
    ] = None,
    debug: Annotated[bool, Option("--debug", help="2 targets x 2 samples, not judged.")] = False,
    id: Annotated[
        str | None, Option(metavar="NAME", help="Name the run. The same name goes on with it.")
    ] = None,
    platform: Annotated[
        str | None, Option(metavar="NAME", help="A platform of benchwarden.yml.")
    ] = None,
    data: Annotated[
        list[str] | None, Option(metavar="NAME=PATH", help="Where a test's data is. Repeatable.")
    ] = None,
    max_wait: Annotated[
        str | None, Option(metavar="TIME", help="Stop after this long, such as 5h, and exit 75.")
    ] = None,
    untrusted: Annotated[
        bool, Option("--untrusted", help="Keep caches and journals apart from trusted ones.")
    ] = False,
    settings: Annotated[
        Path | None, Option(metavar="FILE", help="Take the platforms from this file.")
    ] = None,
) -> None:
    """Run tests and write their results."""
    from benchwarden.execution.posix import usable_cpus
    from benchwarden.pipeline.settings import RunSettings

    project, chosen = open_tests(tests, settings)
    how = RunSettings(
        out=out,
        state=state,
        id=id,
        jobs=jobs or usable_cpus(),
        debug=debug,
        platform=platform,
        max_wait=None if max_wait is None else _seconds(max_wait),
        untrusted=untrusted,
        data=dict(map(_data_path, data or ())),
    )
    raise typer.Exit(run_and_report(project, chosen, how).exit_code)


def run_and_report(project: Project, tests: dict[str, Path], settings: RunSettings) -> State:
    from benchwarden.cli.display import Display
    from benchwarden.pipeline.run import run_tests

    with Display() as display:
        results = run_tests(project, tests, settings, display)
        display.close_run(results, settings.out / "index.html")
    return gravest(result.state for result in results)


def _seconds(time: str) -> float:
    from benchwarden.definitions.values import parse_duration

    try:
        return parse_duration(time)
    except ValueError as error:
        raise UserError(f"--max-wait {error}") from None


def _data_path(given: str) -> tuple[str, Path]:
    name, _, path = given.partition("=")
    if not path:
        raise UserError(f"--data takes NAME=PATH, not '{given}'.")
    return name, Path(path).expanduser().resolve()
