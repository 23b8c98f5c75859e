"""`benchwarden cancel`."""

from typing import Annotated

from typer import Option

from benchwarden.cli import options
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
    from benchwarden.pipeline.runs.cancel import cancel_run
    from benchwarden.pipeline.runs.folder import RunFolder, run_id
    from benchwarden.pipeline.runs.planned_run import state_folder

    runs = state_folder(options.open_project(None, settings), platform, state, untrusted) / "runs"
    if not (folder := RunFolder(runs / run_id(id))).is_ours:
        hint = suggestion(id, sorted(p.name for p in runs.glob("*") if RunFolder(p).is_ours))
        raise UserError(f"no run '{id}' here. {hint} Give the run's --state or --platform.", runs)
    cancel_run(folder)
    print(f"Cancelled {id}: nothing of it is left running.")
