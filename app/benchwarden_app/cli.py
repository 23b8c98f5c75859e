"""The commands of `benchwarden-app`. Each imports what it needs, so that `--help` stays quick."""

from typing import Annotated

import typer

commands = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Port = Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="0 takes any free one.")]


@commands.callback()
def _options() -> None:
    """The GitHub App of benchwarden. Start with `benchwarden-app serve`."""


@commands.command()
def serve(
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="Where to listen.")] = "127.0.0.1",
    port: Port = 8000,
) -> None:
    """Receive webhooks, and queue, dispatch and report runs."""
    from benchwarden_app import serving
    from benchwarden_app.clock import Clock
    from benchwarden_app.config import Config
    from benchwarden_app.wiring import open_app

    serving.serve(open_app(Config.from_environment(), Clock()), host, port)
