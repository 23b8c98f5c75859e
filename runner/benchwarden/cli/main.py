"""The entry point. Commands import what they need when they run, so that `--help` stays quick."""

import atexit
import gc
from importlib.metadata import version
from typing import Annotated

import typer

from benchwarden.cli.commands import (
    accept,
    action,
    bisect,
    calibrate,
    cancel,
    check,
    compare,
    demo,
    init,
    measure,
    new,
    prune,
    publish,
    rank,
    replay,
    run,
    site,
    test_model,
)
from benchwarden.cli.error_boundary import error_boundary

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    *(demo.demo, init.init, new.new, check.check, run.run, cancel.cancel, prune.prune),
    *(compare.compare, accept.accept, calibrate.calibrate, bisect.bisect, rank.rank),
    *(measure.measure, replay.replay, site.site, publish.publish, test_model.test_model),
):
    app.command()(command)
app.add_typer(action.app, name="action", hidden=True)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"benchwarden {version('benchwarden')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Learn whether a change made the science worse. Start with `benchwarden demo`."""


def main() -> None:
    # Nearly all objects live to the end, so frequent collections would only cost a long run time.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    with error_boundary():
        app(prog_name="benchwarden")
