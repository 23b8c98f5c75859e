"""`benchwarden doctor`."""

from contextlib import closing
from typing import Annotated

import typer
from typer import Option

from benchwarden.cli import options
from benchwarden.errors import PlatformError
from benchwarden.words import counted, printable


def doctor(
    platform: options.PlatformName = None,
    state: options.StateFolder = None,
    settings: options.Settings = None,
    max_wait: Annotated[
        str, Option(metavar="TIME", help="How long the job may wait for a node.")
    ] = "5m",
) -> None:
    """Try a platform with one tiny job, and say what to change."""
    from benchwarden.execution.worker.processes import interrupts_as_one
    from benchwarden.pipeline.doctor.examination import examine
    from benchwarden.pipeline.runs.planned_run import state_folder

    def say(text: str) -> None:
        print(printable(text), flush=True)

    project, seconds = options.open_project(None, settings), options.seconds("--max-wait", max_wait)
    folder, levels = state_folder(project, platform, state, untrusted=False), []
    with interrupts_as_one(), closing(examine(project, platform, folder, seconds, say)) as findings:
        for level, subject, text in findings:
            say(f"{level:9}{subject:14}{text}")
            levels.append(level)
    errors, warnings = levels.count("error"), levels.count("warning")
    place = f"the platform {platform}" if platform else "this machine"
    say(f"Tried {place}: {counted(errors, 'error')}, {counted(warnings, 'warning')}.")
    if project.platforms and not platform:
        say(f"To try a platform, add --platform {next(iter(project.platforms))}.")
    raise typer.Exit(PlatformError.exit_code if errors else 0)
