"""The entry point. Commands import what they need when they run, so that `--help` stays quick."""

import atexit
import gc
from importlib import import_module
from importlib.metadata import version
from typing import Annotated

import typer

from benchwarden.cli.commands import action
from benchwarden.cli.error_boundary import error_boundary
from benchwarden.execution.worker.system import set_up_process

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
# Each command is the function of its name, in the module of its name.
for name in (
    *("demo", "init", "new", "check", "doctor", "run", "cancel", "prune", "compare", "accept"),
    *("calibrate", "bisect", "rank", "measure", "replay", "site", "publish", "test_model"),
):
    app.command()(getattr(import_module(f"benchwarden.cli.commands.{name}"), name))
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
    set_up_process()
    with error_boundary():
        app(prog_name="benchwarden")
