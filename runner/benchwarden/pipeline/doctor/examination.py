"""The checks of `doctor`: first on this machine, and then in one job."""

import tempfile
from collections.abc import Callable, Generator
from pathlib import Path

from benchwarden.definitions.project import Project
from benchwarden.errors import PlatformError
from benchwarden.execution.backend import BackendContext, backend_class
from benchwarden.execution.cache import Cache
from benchwarden.execution.lock import Lock
from benchwarden.execution.worker.disk import remove, require_space
from benchwarden.execution.worker.sandbox import Sandbox
from benchwarden.execution.worker.variables import Variables
from benchwarden.github.action import requirements
from benchwarden.pipeline.doctor.checks import DoctorCheck, needs_of
from benchwarden.pipeline.doctor.trial_job import TrialJob
from benchwarden.pipeline.runs.planned_run import refuse_bad_options
from benchwarden.words import sentence

_OTHER_STATE = "Set the platform's `state` to a folder that you can write."


def examine(
    project: Project, name: str | None, state: Path, seconds: float, say: Callable[[str], None]
) -> Generator[DoctorCheck, None, None]:
    """`seconds` is how long the job may take to report."""
    platform = project.platform(name)
    refuse_bad_options(project, platform, name)
    needs = needs_of(project, name)
    yield _git(project.root)
    if warning := requirements.glibc_warning():
        yield DoctorCheck("warning", "glibc", warning)
    try:
        state.mkdir(parents=True, exist_ok=True)
        require_space(state)
        folder = Path(tempfile.mkdtemp(prefix="doctor-", dir=state))
    except OSError as error:
        yield DoctorCheck("error", "state folder", f"{PlatformError.from_os(error)} {_OTHER_STATE}")
        return
    try:
        yield _locks(folder)
        variables = Variables.allowed(platform.env, platform.setup, private=platform.env)
        try:
            variables.resolve()
        except PlatformError as error:
            fix = "Fix `setup`. It runs here too, in a bash that reads no profile."
            yield DoctorCheck("error", "setup", f"{sentence(str(error))} {fix} No job was tried.")
            return
        bwrap = None
        try:
            bwrap = Sandbox.on_this_machine([]).program
        except PlatformError as error:
            if platform.sandbox != "never":
                text = f"A fork's code could not run, since {error}".replace("this run", "it")
                yield DoctorCheck.lacking("sandbox", text, needs.sandbox)
        # With a state folder of its own, it leaves nothing behind.
        context = BackendContext(platform, Cache(folder, folder), folder.name, 2, say)
        job = TrialJob(backend_class(platform.executor), context, variables, needs, bwrap)
        yield from job.run(seconds)
    finally:
        remove(folder)


def _git(root: Path) -> DoctorCheck:
    try:
        return DoctorCheck("ok", "git", f"Version {requirements.require_git(root)}.")
    except PlatformError as error:
        return DoctorCheck("error", "git", str(error))


def _locks(folder: Path) -> DoctorCheck:
    try:
        with Lock(folder / "lock"), Lock(folder / "lock").if_free() as is_free:
            if not is_free:
                return DoctorCheck("ok", "locks", "A second driver of a run is kept out.")
            problem = "Two drivers could hold one run."
    except OSError as error:
        problem = str(PlatformError.from_os(error))
    return DoctorCheck(
        "error", "locks", f"{problem} Put the platform's `state` on another file system."
    )
