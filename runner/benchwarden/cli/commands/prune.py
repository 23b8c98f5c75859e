"""`benchwarden prune`."""

from typing import Annotated

from typer import Option

from benchwarden.cli import options
from benchwarden.errors import PlatformError
from benchwarden.words import counted


def prune(
    older_than: Annotated[
        str, Option(metavar="TIME", help="Keep what was used more recently than this.")
    ] = "14d",
    state: options.StateFolder = None,
    platform: options.PlatformName = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only list what would go.")] = False,
) -> None:
    """Free old runs, snapshots, builds and environments. A live run's are kept."""
    from benchwarden.pipeline.runs.planned_run import state_folder
    from benchwarden.pipeline.runs.prune import prune as prune_state

    age, project = options.seconds("--older-than", older_than), options.open_project(None)
    sizes = []
    failures: list[PlatformError] = []
    for untrusted in (False, True):
        folder = state_folder(project, platform, state, untrusted)
        for path, size in prune_state(folder, age, dry_run, failures.append):
            print(f"{size / 1e6:10,.1f} MB  {path}")
            sizes.append(size)
    verb = "Would free" if dry_run else "Freed"
    print(f"{verb} {sum(sizes) / 1e6:,.1f} MB in {counted(len(sizes), 'folder')}.")
    if failures:
        raise PlatformError("\n".join(["some folders could not be freed:", *map(str, failures)]))
