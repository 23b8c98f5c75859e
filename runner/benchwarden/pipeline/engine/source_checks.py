"""Detects code that changed while samples ran, and ignored files that a clean copy lacked."""

import os
import re
from itertools import islice
from pathlib import Path

from benchwarden.execution.git import git
from benchwarden.execution.source import WorkingTree
from benchwarden.execution.worker.code_files import is_figure_or_notebook
from benchwarden.pipeline.engine.workspace import Workspace
from benchwarden.pipeline.records.journal_state import JournalState
from benchwarden.pipeline.runs.clean_copies import note_leftovers
from benchwarden.pipeline.verdicts.verdict import Verdict
from benchwarden.result.state import State
from benchwarden.words import listing

_OWN_COPY = "set `workdir: source` in test.yml, which gives each sample its own copy"
_LOGS_READ = 10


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


def changed_source(workspace: Workspace, journal: JournalState) -> Verdict | None:
    if not journal.source_changes:
        return None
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
