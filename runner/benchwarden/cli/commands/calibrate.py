"""`benchwarden calibrate`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from benchwarden.cli import options


@options.with_run_options(out=Path("benchwarden-calibration"), without=["untrusted"])
def calibrate(
    test: options.Test,
    runs: Annotated[
        int | None,
        Option(
            metavar="N",
            min=1,
            max=1000,
            help="Runs to go by. Default: 10, or 1 for a deterministic test.",
        ),
    ] = None,
    false_alarm: Annotated[
        str | None,
        Option(
            metavar="RATE",
            help="How often healthy code may be red, such as 0.1%. "
            "Default: the project's, shared among its noisy tests.",
        ),
    ] = None,
    reason: Annotated[
        str | None,
        Option(
            metavar="TEXT",
            help="Why the code is right although it misses the present cutoffs. "
            "It is written into the new file.",
        ),
    ] = None,
    *,
    shared: options.RunOptions,
) -> None:
    """Write a test's cutoffs from runs of healthy code."""
    from benchwarden.cli.display import SHOWN_VALUES, Display
    from benchwarden.cli.stale_builds import with_build_check
    from benchwarden.cli.terminal import Terminal
    from benchwarden.definitions.values import parse_rate
    from benchwarden.pipeline.calibration.calibrator import Calibrator
    from benchwarden.pipeline.calibration.text import losses
    from benchwarden.pipeline.runs.planned_run import just_one

    settings = shared.run_settings()
    project = options.open_project([test], shared.settings)
    rate = None if false_alarm is None else options.parsed("--false-alarm", false_alarm, parse_rate)
    calibrator = Calibrator(project, test, settings, runs, rate, reason)
    with Display() as display:
        result = calibrator.run(
            with_build_check(just_one(test, project.root), display.note), display
        )
    terminal = Terminal()
    if calibrator.calibration:
        header, *lines = losses(calibrator.calibration)
        shown = lines[:SHOWN_VALUES]
        terminal.table([header, *shown], [""] * len(shown))
        if hidden := len(lines) - len(shown):
            terminal.say(f"  and {hidden:,} more")
    for warning in calibrator.warnings:
        terminal.say(warning, "yellow")
    if not result.state.is_unfinished:
        terminal.say(calibrator.install())
    raise typer.Exit(result.state.exit_code)
