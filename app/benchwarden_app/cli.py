"""The commands of `benchwarden-app`. Each imports what it needs, so that `--help` stays quick."""

from pathlib import Path
from typing import Annotated

import typer

commands = typer.Typer(
    help="The GitHub App of benchwarden. Start with `benchwarden-app serve`.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Port = Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="0 takes any free one.")]


@commands.command()
def serve(
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="Where to listen.")] = "127.0.0.1",
    port: Port = 8000,
) -> None:
    """Receive webhooks, and queue, dispatch and report runs."""
    from benchwarden_app import server
    from benchwarden_app.clock import Clock
    from benchwarden_app.config import Config
    from benchwarden_app.registry import open_app

    server.serve(open_app(Config.from_environment(), Clock()), host, port)


@commands.command()
def doctor() -> None:
    """Check the set-up, here and on GitHub. Exits 1 if a problem keeps tests from running."""
    from benchwarden.words import printable
    from benchwarden_app.clock import Clock
    from benchwarden_app.config import Config
    from benchwarden_app.doctor import examine
    from benchwarden_app.registry import open_app

    levels = set()
    for finding in examine(open_app(Config.from_environment(), Clock())):
        print(f"{finding.level:8}{printable(finding.text)}", flush=True)
        levels.add(finding.level)
    raise typer.Exit(1 if "missing" in levels else 0)


@commands.command()
def export(file: Annotated[Path, typer.Argument(help="The archive to write.")]) -> None:
    """Write the whole database, with the stored pages, to one file. The App may keep running."""
    from benchwarden_app.backup import export
    from benchwarden_app.config import Config
    from benchwarden_app.store.database import Database

    config = Config.from_environment()
    print(f"Wrote {export(Database(config.database_url), file)} to {file}.")
    if config.credentials_file.exists():
        print(f"The App's keys are not in it. Keep a copy of {config.credentials_file} too.")


@commands.command("import")
def import_(file: Annotated[Path, typer.Argument(help="What `export` wrote.")]) -> None:
    """Fill an empty database, SQLite or PostgreSQL, from an export, in one transaction."""
    from benchwarden_app.backup import import_
    from benchwarden_app.config import Config
    from benchwarden_app.store.database import Database

    database = Database(Config.from_environment().database_url)
    print(f"Put {import_(database, file)} into {database}.")


@commands.command()
def demo(port: Port = 8000) -> None:
    """Serve the dashboard on this machine, filled by real runs. It needs no GitHub account."""
    from benchwarden_app.demo.server import serve_demo

    serve_demo(port)
