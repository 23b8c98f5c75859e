"""`benchwarden cancel`."""

from typing import Annotated

from typer import Option

from benchwarden.cli import options
from benchwarden.cli.projects import open_project
from benchwarden.errors import UserError
from benchwarden.words import suggestion


def cancel(
    id: Annotated[str, Option("--id", metavar="NAME", help="The run to cancel.")],
    state: options.StateFolder = None,
    platform: options.PlatformName = None,
    untrusted: options.Untrusted = False,
    settings: options.Settings = None,
) -> None:
    """End a run's jobs, and its driver if it still has one. Finished samples are kept."""
    from benchwarden.pipeline.runs.cancelling import cancel_run
    from benchwarden.pipeline.runs.folder import RunFolder, run_id
    from benchwarden.pipeline.runs.opening import state_folder

    runs = state_folder(open_project(None, settings), platform, state, untrusted) / "runs"
    if not (path := runs / run_id(id)).is_dir():
        hint = suggestion(id, sorted(each.name for each in runs.glob("*")))
        raise UserError(f"no run '{id}' here. {hint} Give the run's --state or --platform.", runs)
    cancel_run(RunFolder(path))
    print(f"Cancelled {id}: nothing of it is left running.")
