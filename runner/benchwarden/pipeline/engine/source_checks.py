"""Detects failures and results that the commit's code is not the cause of.

The code may have changed while samples ran, a clean copy may lack ignored files, and a purge of
scratch space may have taken files from the cache.
"""

import os
import re
from itertools import islice
from pathlib import Path

from benchwarden.errors import PlatformError
from benchwarden.execution.backend import Executor
from benchwarden.execution.cache import Entry
from benchwarden.execution.git import git
from benchwarden.execution.source import WorkingTree
from benchwarden.execution.worker.code_files import is_figure_or_notebook
from benchwarden.pipeline.engine.workspace import Workspace
from benchwarden.pipeline.records.journal_state import JournalState
from benchwarden.pipeline.runs.clean_copies import note_leftovers
from benchwarden.pipeline.verdicts.verdict import Verdict
from benchwarden.result.state import State
from benchwarden.words import listing, sentence

_OWN_COPY = "set `workdir: source` in test.yml, which gives each sample its own copy"
_LOGS_READ = 10
_UNCHECKED = "inputs-unchecked"
"""This file is there from the start of samples or a script until their inputs were checked."""
_INPUT = "/"
"""It marks the damage to an input among the changed files, whose paths are all relative."""


def note_edits(workspace: Workspace, journal: JournalState) -> None:
    """Record edits in the journal, so that no later leg uses the samples even after an undo."""
    tree = workspace.run.source
    if isinstance(tree, WorkingTree) and workspace.env:  # so this leg ran something
        command = workspace.test.keys.command or ""
        files = [
            name
            for name in tree.edited()
            if not is_figure_or_notebook(name) or Path(name).suffix in command
        ]
        if files and not journal.source_changes:
            journal.write({"kind": "source_changed", "files": files, "new": []})
        note_leftovers(workspace.run, tree, workspace.test.name, journal.new_in_source)


def note_earlier_changes(workspace: Workspace, journal: JournalState) -> None:
    """Void these samples if another test's samples changed the same copy of the code."""
    if files := workspace.run.trees.changed_files.get(workspace.prepared.root):
        journal.write({"kind": "source_changed", "files": sorted(files), "new": []})


def watch_inputs(workspace: Workspace) -> None:
    if workspace.prepared.inputs or workspace.test.keys.prepare:
        (workspace.folder / _UNCHECKED).touch()


def note_spoiled_inputs(workspace: Workspace, journal: JournalState) -> None:
    """Void the samples if a download or a prepared folder is no longer as it was made."""
    if not (note := workspace.folder / _UNCHECKED).exists():
        return
    if not journal.source_changes and (damage := workspace.prepared.damaged_input()):
        journal.write({"kind": "source_changed", "files": [_INPUT + damage], "new": []})
    if not journal.has_pending:
        note.unlink()


def changed_source(workspace: Workspace, journal: JournalState) -> Verdict | None:
    if not journal.source_changes:
        return None
    if spoiled := next((each for each in journal.source_changes if each.startswith(_INPUT)), None):
        reason = (
            f"While the test ran, {workspace.secrets.mask(spoiled.removeprefix(_INPUT))}. It "
            "is shared, so it must only be read. Have `prepare` make an index or a cache in "
            "{prepared}, or have each sample work on a copy. A new run makes the folder again."
        )
        return Verdict(State.INCONCLUSIVE, reason)
    if workspace.env:
        workspace.run.trees.changed_files[workspace.prepared.root] = journal.source_changes
    files = workspace.secrets.mask(listing(sorted(journal.source_changes)))
    if isinstance(workspace.run.source, WorkingTree):
        reason = (
            f"{files} changed while the test ran, so its samples are not of one state of the code. "
            f"If this or another test's samples write there, {_OWN_COPY}. Otherwise start a new "
            "run; with `--rev HEAD` or `--base`, you can go on editing."
        )
    else:
        fix = f"For the test that writes there, {_OWN_COPY}"
        if workspace.test.keys.workdir == "source":
            fix = "They left their own copy by an absolute path, as a build may record: avoid that"
        reason = (
            f"Samples changed {files} in {{source}}, which all samples share, so one sample's "
            f"output could answer for another. {fix}."
        )
    return Verdict(State.INCONCLUSIVE, reason)


def missing_files(workspace: Workspace, journal: JournalState, verdict: Verdict) -> str:
    """A sentence on the ignored files that a failure's log names, if the copy lacks them."""
    run = workspace.run
    if isinstance(run.source, WorkingTree) or not run.checkout.is_dir():
        return ""
    failed = (outcome.log for outcome in journal.outcomes.values() if outcome.problem)
    logs = [verdict.failed_step.log] if verdict.failed_step else islice(failed, _LOGS_READ)
    paths = (each.strip(".") for each in re.findall(r"[\w.+/-]+", "\n".join(logs)))
    tails = {"/".join(p.split("/")[n:]) for p in paths for n in range(p.count("/") + 1)}
    names = sorted(
        name
        for name in tails
        if re.fullmatch(r"\w[\w.+/-]{,200}", name) and ".." not in name
        if os.path.isfile(run.checkout / name) and not (workspace.prepared.root / name).exists()  # noqa: PTH113
    )
    if not (names and (ignored := git(run.checkout, "check-ignore", "--", *names).split())):
        return ""
    return (
        f" It ran in a clean copy of the repository, which lacks what git ignores, such as "
        f"{listing(map(os.fsdecode, ignored))}. Commit that, have `build` make it, or declare it "
        "under `data`."
    )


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
    paths = (prepared.root, *prepared.folders) if prepared.version else ()
    return [entry for path in paths if (entry := workspace.run.cache.entry_of(path))]
