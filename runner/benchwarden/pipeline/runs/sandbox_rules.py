"""Decides whether a run gets a sandbox, and keeps an untrusted commit from widening it."""

import os
from collections.abc import Callable
from pathlib import Path

from benchwarden.definitions.project import Project
from benchwarden.errors import UserError
from benchwarden.execution.source import Source, WorkingTree
from benchwarden.execution.worker.sandbox import Sandbox
from benchwarden.pipeline.runs.settings import RunSettings

_RUNNER_FOLDERS = ("HOME", "TMPDIR", "RUNNER_TEMP", "RUNNER_WORKSPACE")


def sandbox_for(checkout: Project, settings: RunSettings, state: Path) -> Sandbox | None:
    """Raises PlatformError if the run needs a sandbox and this machine has none."""
    platform = checkout.platform(settings.platform)
    is_local = (settings.executor or platform.executor) == "local"
    is_throwaway = settings.workflow and os.environ.get("RUNNER_ENVIRONMENT") == "github-hosted"
    is_exposed = settings.untrusted and not (is_local and is_throwaway)
    is_wanted = {"always": True, "untrusted": is_exposed, "never": False}[platform.sandbox]
    if not (is_wanted or settings.sandbox):
        return None
    private = [state.parent if settings.untrusted else state, checkout.root, settings.out]
    hidden = [*map(os.path.abspath, private), *filter(None, map(os.environ.get, _RUNNER_FOLDERS))]
    allowed = [checkout.root / expanded(each) for each in platform.sandbox_readable]
    if "/" in map(os.path.realpath, allowed):
        raise checkout.trusted_file.error(
            "'sandbox_readable' cannot show /, with its processes and sockets. List folders in it."
        )
    return Sandbox.on_this_machine(hidden).allowing(allowed, network=platform.sandbox_network)


def expanded(path: str) -> Path:
    """A path from the settings, which may hold ~ and $VARIABLES."""
    return Path(os.path.expandvars(path)).expanduser()


def readable_by(source: Source, checkout: Path, sandbox: Sandbox) -> Callable[[Path], bool]:
    """What an untrusted commit may have the driver read. Raises if it links to anything else."""
    if isinstance(source, WorkingTree):
        tree, paths = source.top, source.files(source.top)
    else:
        tree = source.tree
        paths = [Path(at, name) for at, folders, files in os.walk(tree) for name in folders + files]
    top = (checkout, *checkout.parents)[len(source.root.relative_to(tree).parts)]
    sandbox = sandbox.allowing([tree])
    for name in (path.relative_to(tree) for path in paths if path.is_symlink()):
        # A relative link leads elsewhere from the checkout, where PATH or `data` may follow it.
        for link, seen in ((tree / name, sandbox), (top / name, sandbox.allowing([top]))):
            if os.path.exists(link) and not seen.shows(link):  # noqa: PTH110 (it never raises)
                raise UserError(
                    "this link leads to a place that untrusted code may not read. Remove it, or "
                    "list the place under `sandbox_readable` on the default branch.",
                    name,
                )
    return sandbox.shows
