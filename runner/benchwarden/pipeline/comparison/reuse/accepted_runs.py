"""Reuses the samples of an accepted result, since committing the acceptance changes no code."""

import shutil
from collections.abc import Generator
from functools import cache
from pathlib import Path

from benchwarden.definitions.file_names import ACCEPTED_FILE, is_cutoffs
from benchwarden.execution.git import git_names
from benchwarden.execution.source import digest
from benchwarden.pipeline.comparison.reuse.base_cache import depends_on_the_day, reuse
from benchwarden.pipeline.comparison.reuse.check import ReuseCheck
from benchwarden.pipeline.engine.commit_runs import CommitRuns
from benchwarden.pipeline.engine.preparation import image_of
from benchwarden.pipeline.engine.workspace import Workspace
from benchwarden.pipeline.records.journal_state import JournalState
from benchwarden.pipeline.runs.fingerprints import COMMIT
from benchwarden.result.store import write_whole

_KEY_FILE = "samples-key"


class AcceptedRun:
    """The accepted run whose samples this run would only repeat, if there is one."""

    def __init__(self, runs: CommitRuns):
        self._runs = runs
        # Running a few samples again checks their rows, and not their files.
        runs_anew = runs.run.settings.full or depends_on_the_day(runs.test) or runs.test.keys.files
        ids = [] if runs_anew else runs.run.accepted_runs
        self._folder = _with_same_samples(runs.head.workspace, ids)

    def reuse_head(self, check: ReuseCheck) -> Generator[float, None, None]:
        """Take over the head's samples if they pass the check. Raises CannotRun."""
        head, journal = self._runs.head, self._runs.head.workspace.journal
        if self._folder:
            test, arrays = head.workspace.as_defined, self._runs.run.arrays
            stored = JournalState(self._folder / journal.name, test, arrays)
            rerun = self._runs.again("rerun-head")
            holds = yield from check.holds("the accepted run", stored, rerun)
            if holds and not any(journal.glob("*.jsonl")):
                _take_over(self._folder, head.workspace)
                head.journal.refresh()
        if not head.journal.is_reused:  # its base is of use only together with its head
            self._folder = None

    def fill(self, workspace: Workspace, names: list[str]) -> None:
        """Start a base with the samples of the first of these sides that the accepted run has."""
        folders = (self._folder / "lanes" / name for name in names if self._folder)
        if earlier := next(filter(Path.is_dir, folders), None):
            _take_over(earlier, workspace)


def _with_same_samples(head: Workspace, accepted_runs: list[str]) -> Path | None:
    """The test's folder in an accepted run, if its samples are those that this run would make.

    It also notes what this run's samples depend on, in case it is accepted.
    """
    run, note = head.run, head.folder / _KEY_FILE
    if not note.exists():
        write_whole(note, _key(head))
    inner = head.folder.relative_to(run.folder.path)
    folders = (run.folder.path.with_name(each) / inner for each in reversed(accepted_runs))
    keys = (each / _KEY_FILE for each in folders if each != head.folder)
    return next(
        (k.parent for k in keys if k.is_file() and k.read_bytes() == note.read_bytes()), None
    )


def _take_over(earlier: Path, workspace: Workspace) -> None:
    """Start a journal with the samples of an earlier run, and with the files that scripts read."""
    if not (journal := earlier / workspace.journal.name).is_dir():
        return
    for folder in (workspace.kept, workspace.figures, workspace.work):
        if (earlier / folder.name).is_dir():
            shutil.copytree(earlier / folder.name, folder, symlinks=True, dirs_exist_ok=True)
    reuse(JournalState(journal, workspace.test, workspace.run.arrays), workspace)


def _key(head: Workspace) -> str:
    """The fingerprint, without the accepting commit and the files that it may edit."""
    run = head.run
    items = {n: to for n, to in head.fingerprint.items.items() if n != COMMIT}
    judging = head.fingerprint.parts["cutoffs"]
    inputs = {name: to for name, to in items.items() if name not in judging}
    inputs |= {"the image": image} if (image := image_of(head)) else {}
    return digest([inputs, _committed_inputs(run.checkout, run.info.head), run.info.base])


@cache
def _committed_inputs(checkout: Path, commit: str | None) -> str:
    tracked = git_names(checkout, "ls-tree", "-r", "-z", "--full-tree", commit or "HEAD")
    return digest([each for each in tracked if _is_input(each)])


def _is_input(entry: str) -> bool:
    name = entry.rpartition("\t")[2].rpartition("/")[2]
    return name.lower() != ACCEPTED_FILE and not is_cutoffs(name)
