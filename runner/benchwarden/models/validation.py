"""A model test from start to end: get the model, check it, and report.

Modules that inspecting a folder does not need are imported late, to keep `--inspect` quick.
"""

import os
from pathlib import Path

from benchwarden.definitions.model.request import Level
from benchwarden.execution.worker.system import require_posix
from benchwarden.models.checks import CheckResults
from benchwarden.models.environments.isolation import model_secrets
from benchwarden.models.levels.inspection import Inspection
from benchwarden.models.log import masking, say
from benchwarden.models.package.files import copy_model, remove_outside_links
from benchwarden.models.reports.contents import show
from benchwarden.models.reports.files import ReportFiles
from benchwarden.models.request import LoadedRequest


def validate(request: LoadedRequest, report_path: Path | None, table: Path | None) -> bool:
    """Return whether the model passed. Raise if something other than the model went wrong."""
    require_posix("testing a model")
    files, results = ReportFiles(request, report_path, table), CheckResults()
    with masking(model_secrets(request)):
        if request.folder and request.level is Level.INSPECT:
            Inspection(request.folder, request.id, request.hub, results).run()
        else:
            _check_a_copy(request, results, files)
    files.write(results)
    show(request.id, request.level, results)
    say(f"The report: {files.report}")
    if files.plot:
        say(f"The plot: {files.plot}")
    return results.are_ok(*results)


def _check_a_copy(request: LoadedRequest, results: CheckResults, files: ReportFiles) -> None:
    from benchwarden.execution.worker.disk import remove, scratch_folder
    from benchwarden.execution.worker.processes import interrupts_as_one
    from benchwarden.models.downloads import download_archive, download_repository
    from benchwarden.models.routes.inputs import read_inputs

    if request.inputs:
        read_inputs(request.inputs)  # so that a mistake in it shows before the build
    # A scratch folder's path has no spaces, which would break the usual run.sh.
    scratch = scratch_folder(os.environ.get("TMPDIR"))
    try:
        with interrupts_as_one():
            folder = scratch / "package"
            if request.folder:
                copy_model(request.folder, folder)
            else:
                download = download_archive if request.from_s3 else download_repository
                download(request, scratch).rename(folder)
                remove_outside_links(folder)  # after the move, a link may lead elsewhere
            package = Inspection(folder, request.id, request.hub, results).run()
            if request.level is Level.INSPECT:
                return
            from benchwarden.models.levels.sequence import run_levels

            if costs := run_levels(request, package, results):
                from benchwarden.models.reports.plot import draw_plot

                files.write_plot(draw_plot(request.id, costs))
    finally:
        remove(scratch)
