"""One model, from its source to its findings."""

import os
from collections.abc import Callable
from pathlib import Path

from benchwarden.definitions.model.checks import Level
from benchwarden.models.checks import CheckResults
from benchwarden.models.extras import require_extras
from benchwarden.models.hub import Hub
from benchwarden.models.levels.inspection import Inspection
from benchwarden.models.package.files import copy_model, remove_outside_links
from benchwarden.models.package.metadata import metadata_if_readable
from benchwarden.models.request import LoadedRequest


def validate(request: LoadedRequest, save_plot: Callable[[bytes], None]) -> CheckResults:
    """Raises a BenchwardenError if something other than the model keeps it from a verdict."""
    require_extras(request)
    results = CheckResults()
    if request.folder and request.level is Level.INSPECT:
        Inspection(request.folder, request.id, request.hub, results).run()
    else:
        _in_scratch(request, results, save_plot)
    return results


def stated_id(folder: Path, hub: Hub) -> str | None:
    metadata = metadata_if_readable(folder, hub)
    fields = [rule.field for rule in hub.metadata.values() if rule.kind == "id"]
    return next((metadata[f] for f in fields if isinstance(metadata.get(f), str)), None)


def _in_scratch(
    request: LoadedRequest, results: CheckResults, save_plot: Callable[[bytes], None]
) -> None:
    # Imported here, since inspecting a folder needs none of it.
    from benchwarden.execution.worker.disk import remove, scratch_folder
    from benchwarden.execution.worker.posix import interrupts_as_one
    from benchwarden.models.sources import download

    if request.inputs:
        from benchwarden.models.levels.inputs import read_inputs

        read_inputs(request.inputs)  # a mistake in it is better seen before the build
    # Its path has no spaces, which the usual run.sh could not bear.
    scratch = scratch_folder(os.environ.get("TMPDIR"))
    try:
        with interrupts_as_one():
            folder = scratch / "package"
            if request.folder:
                copy_model(request.folder, folder)
            else:
                download(request, scratch).rename(folder)
                remove_outside_links(folder)  # once moved, a link may lead elsewhere
            package = Inspection(folder, request.id, request.hub, results).run()
            if request.level is not Level.INSPECT:
                from benchwarden.models.levels.sequence import run_levels

                run_levels(request, package, results, save_plot)
    finally:
        remove(scratch)
