"""Handles cache files lost to a scratch purge, so that the code is not blamed for the failures."""

from pathlib import Path

from benchwarden.errors import PlatformError
from benchwarden.execution.backend import Executor
from benchwarden.execution.cache import Entry
from benchwarden.pipeline.engine.workspace import Workspace
from benchwarden.pipeline.records.journal_state import JournalState
from benchwarden.pipeline.verdicts.verdict import Verdict
from benchwarden.result.state import State
from benchwarden.words import sentence


def retry_after_damage(workspace: Workspace, journal: JournalState, executor: Executor) -> None:
    """At the start of a leg, retry the samples that failed or will fail in a damaged cache."""
    # A sample that deletes its own program must not be retried for ever.
    may_retry = journal.attempt <= workspace.run.folder.attempt + 1
    if workspace.env or not may_retry or not (journal.has_pending or journal.failed.total()):
        return
    found = {each.path: damage for each in _entries(workspace) if (damage := each.first_damage())}
    has_lost_files = any(damage.lost_files for damage in found.values())
    # The run's own copies are made again in place, while its jobs may start.
    is_replaced = any(workspace.run.folder.path in path.parents for path in found)
    if has_lost_files:
        executor.cancel()
    if has_lost_files or (is_replaced and journal.has_pending):
        journal.write({"kind": "retry", "samples": True})


def unless_damaged(verdict: Verdict, workspace: Workspace, journal: JournalState) -> Verdict:
    """The verdict, or an error if something failed and cache files were lost during this leg."""
    has_failures = journal.failed.total() or verdict.state is State.SCRIPT_FAILED
    if not (workspace.env and has_failures):
        return verdict
    try:
        for entry in _entries(workspace):
            entry.require_no_loss()
    except PlatformError as error:
        return Verdict(State.ERROR, sentence(str(error)), retry_samples=True)
    return verdict


def note_script_output(workspace: Workspace) -> None:
    """Scripts may write into a test's own copy of the code, which is no damage."""
    if (entry := Entry(workspace.folder / "source")).is_ready:
        entry.mark_ready()


def _entries(workspace: Workspace) -> list[Entry]:
    """The cache entries in which this commit's samples last ran."""
    prepared = workspace.prepared
    paths = (prepared.root, Path(prepared.python)) if prepared.version else ()
    return [entry for path in paths if (entry := workspace.run.cache.entry_of(path))]
