"""Builds the code under test: in the working tree, or once for each snapshot."""

import shlex
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace

from pydantic import ValidationError

from benchwarden.definitions.command import parse_command
from benchwarden.definitions.files.scripts import Stage
from benchwarden.definitions.schema import Resources
from benchwarden.errors import PlatformError
from benchwarden.execution.cache import Entry
from benchwarden.execution.source import Snapshot, WorkingTree, digest
from benchwarden.execution.steps import StepFailed
from benchwarden.execution.worker.disk import remove
from benchwarden.execution.worker.journal import JournalReader
from benchwarden.execution.worker.system import shell
from benchwarden.execution.worker.tasks import SampleKey, Task, TaskSettings
from benchwarden.pipeline.engine.scripts import run_script
from benchwarden.pipeline.engine.workspace import Workspace
from benchwarden.pipeline.records.journal_state import JournalState, Origin
from benchwarden.pipeline.runs.fingerprints import key_of
from benchwarden.pipeline.runs.settings import Progress
from benchwarden.result.model import FailedStep
from benchwarden.result.state import State
from benchwarden.result.store import write_whole

Waiting = Generator[float, None, None]
"""Work that yields whenever it has to wait, with the seconds after which it wants to go on."""


def build(workspace: Workspace, progress: Progress) -> Waiting:
    test, run = workspace.test, workspace.run
    template = None if test.replaces(Stage.BUILD) else test.keys.build
    has_scripts = any(script.number == Stage.BUILD for script in test.scripts)
    if isinstance(run.source, WorkingTree):
        # Tests share the tree, so another build in between may have undone this one.
        command = template and _command(workspace, template, run.settings.jobs)
        key = digest([command, workspace.key_of_build, workspace.environment.key])
        while command and run.trees.last_build != key and not run.backend.is_ready_to_build():
            yield run.backend.poll_interval
        if command and run.trees.last_build != key:
            run.trees.last_build = None
            with failing_once(workspace, command):
                with run.source.being_built() as touched:
                    _build_here(workspace, command, progress)
                if touched:  # by the build itself, or by an edit that was undone meanwhile
                    with run.source.being_built():
                        _build_here(workspace, command, progress)
            run.trees.last_build = key
    elif has_scripts or (template and "work" in parse_command(template).names):
        entry = run.cache.own_entry(workspace.folder / "source")
        yield from _provide(entry, workspace, run.source, template, progress)
    elif template or (test.keys.prepare and run.source.tree.is_relative_to(run.folder.path)):
        # Prepared files may name the code, so that needs a place that outlasts the run.
        entry = run.cache.entry("builds", _build_key(workspace, template or ""))
        yield from _provide(entry, workspace, run.source, template, progress)


def _command(workspace: Workspace, template: str, cpus: int) -> str:
    return parse_command(template).fill(workspace.values | {"cpus": str(cpus)})


def _build_key(workspace: Workspace, template: str) -> str:
    """Tests share a build, unless its command uses their own folder or data."""
    source, fingerprint = workspace.run.source, workspace.fingerprint
    used = {name.partition(".")[0] for name in parse_command(template).names}
    own = ["test" in used and workspace.test.name, "data" in used and key_of(fingerprint, "data")]
    python = workspace.environment.key
    return digest([source.content, source.root.name, workspace.key_of_build, python, own])


def _provide(
    entry: Entry, workspace: Workspace, source: Snapshot, template: str | None, progress: Progress
) -> Waiting:
    with (yield from entry.lock().when_free()):
        if entry.needs_making():
            with failing_once(workspace, str(entry.path)):
                yield from _make(entry, workspace, source, template, progress)
            entry.mark_ready()
        _use_build(entry, workspace, source)


def _make(
    entry: Entry, workspace: Workspace, source: Snapshot, template: str | None, progress: Progress
) -> Waiting:
    run = workspace.run
    as_job = run.platform.build_job if template and not run.backend.uses_this_machine else None
    if not (as_job and entry.beside("job").exists()):
        # The build would keep what samples have written into the snapshot for all later runs.
        if (snapshot := run.cache.entry_of(source.tree)) and (damage := snapshot.damage()):
            raise PlatformError(
                f"the copy of the code changed during the run: {damage.reason}. If a test's "
                "samples write there, set `workdir: source` in it. Then run again."
            )
        entry.begin()
        source.copy_to(entry.path)
    _use_build(entry, workspace, source)
    if template and as_job:
        progress.step(workspace.test.name, "building in a job")
        yield from _build_in_job(entry, workspace, template, as_job)
    elif template:
        while not run.backend.is_ready_to_build():
            yield run.backend.poll_interval
        _build_here(workspace, _command(workspace, template, run.settings.jobs), progress)
    _repeat_build_scripts(workspace, progress)


def _repeat_build_scripts(workspace: Workspace, progress: Progress) -> None:
    """Run the build scripts again, since their products were lost with the damaged copy."""
    if not (scripts := [each for each in workspace.test.scripts if each.number == Stage.BUILD]):
        return
    journal = JournalState(workspace.journal, workspace.as_defined, workspace.arrays)
    with closing(journal):
        for script in scripts:
            if done := journal.scripts.get(Origin(script.name, 1)):
                progress.step(workspace.test.name, f"running {script.name}")
                run_script(script, 1, done.seed, workspace, journal)


def _use_build(entry: Entry, workspace: Workspace, source: Snapshot) -> None:
    root = entry.path / source.root.relative_to(source.tree)
    workspace.use(workspace.prepared.model_copy(update={"root": root}))
    workspace.enter(workspace.environment)


@contextmanager
def failing_once(workspace: Workspace, build: str) -> Iterator[None]:
    """Record a build's failure, so that the tests that share the build do not repeat it."""
    folder = workspace.run.folder
    note = folder.path / "failed-builds" / f"{folder.attempt}-{digest(build)[:16]}.json"
    # If a power cut damaged the note, the build is tried again.
    with suppress(FileNotFoundError, ValidationError):
        raise StepFailed(State.BUILD_FAILED, FailedStep.model_validate_json(note.read_bytes()))
    try:
        yield
    except StepFailed as failure:
        write_whole(note, failure.step.model_dump_json())
        raise


def _build_here(workspace: Workspace, command: str, progress: Progress) -> None:
    progress.step(workspace.test.name, "building")
    env = workspace.variables.downloads() | workspace.env
    root = workspace.prepared.root
    arguments, writable = shell(command, env), workspace.built_folders
    workspace.steps.run("build", arguments, root, env, State.BUILD_FAILED, writable=writable)


def _build_in_job(entry: Entry, workspace: Workspace, template: str, needs: Resources) -> Waiting:
    """Run the build as one task with its own journal, so that any later leg can wait for it."""
    journal, log = entry.beside("job") / "journal", entry.beside("job") / "build.log"
    command = _command(workspace, template, needs.cpus)
    root = shlex.quote(str(workspace.prepared.root))
    whole = f"exec >&2; cd {root}\n{command}"
    # The job masks its own log, since the leg that reads it may have other secrets or none.
    task = Task(SampleKey("", "", "the build", 1, 1), 1, whole, "", None, str(log))
    downloads = workspace.variables.downloads()
    variables = replace(workspace.variables, usual=downloads | workspace.variables.usual)
    variables = variables.allowing(writable=workspace.built_folders)
    settings = TaskSettings(variables, needs.cpus, 1, needs.gpus, needs.memory, needs.time, [], 1)
    executor = workspace.run.backend.executor(journal, workspace.test.name)
    executor.submit([task], replace(settings, exclusive=needs.exclusive))
    try:
        while executor.poll():
            yield workspace.run.backend.poll_interval
    except Exception:
        executor.cancel()
        raise
    if sandbox := variables.launcher.sandbox:
        sandbox.remove_traps(sandbox.writable)
    outcome = next(each for each in JournalReader(journal).read_new() if each["kind"] == "sample")
    workspace.steps.seconds += outcome["seconds"] * needs.cpus
    env = downloads | workspace.env
    # A job that was killed for its memory has no log, only the scheduler's message.
    said = workspace.steps.keep_log("build", command, log, env) or outcome["log"]
    remove(entry.beside("job"))
    if problem := outcome.get("problem"):
        masked = workspace.secrets.mask(command)
        step = FailedStep(name="build", command=masked, reason=problem, log=said)
        raise StepFailed(State.BUILD_FAILED, step)
