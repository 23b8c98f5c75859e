"""The guard against comparing a program with itself, which would pass whatever the change does."""

import filecmp
from collections.abc import Generator
from pathlib import Path

from benchwarden.definitions.project import SETTINGS_FILES
from benchwarden.errors import PlatformError
from benchwarden.execution.environments.interpreters import find_python
from benchwarden.execution.git import git_names
from benchwarden.execution.worker.code_files import is_code
from benchwarden.pipeline.comparison.fairness.named_files import NamedFiles
from benchwarden.pipeline.comparison.fairness.python_imports import (
    other_version,
    outside_import,
    own_packages,
)
from benchwarden.pipeline.comparison.fairness.stale_programs import StalePrograms
from benchwarden.pipeline.comparison.stages import CannotRun
from benchwarden.pipeline.engine.commit_run import CommitRun
from benchwarden.pipeline.engine.other_commit import OtherCommit
from benchwarden.pipeline.engine.workspace import Workspace
from benchwarden.pipeline.verdicts.verdict import Verdict
from benchwarden.result.state import State
from benchwarden.words import sentence

_PASSED_FILE = "runs-own-code"
"""Marks that the check has passed, so that later legs need not build for it."""


def changed_files(old: OtherCommit, new: Workspace) -> list[str]:
    """The code and inputs that differ between two commits, from the project's root."""
    run = new.run
    ends = [old.commit] if run.info.dirty else [old.commit, run.info.head or "HEAD"]
    diff = ["diff", "-z", "--name-only", "--no-renames", "--relative"]
    names = git_names(run.checkout, *diff, *ends)
    root = run.source.root
    for submodule in [root / name for name in names if (root / name).is_dir()]:
        inner = (file.relative_to(root).as_posix() for file in run.source.files(submodule))
        names += [name for name in inner if not _is_same(old.snapshot.root / name, root / name)]
    return [name for name in names if is_code(name, in_git=True)]


def why_change_is_not_run(
    side: CommitRun, name: str, changed: list[str]
) -> Generator[float, None, str | None]:
    """Why the changed files cannot reach a side's samples, and what to do about it.

    It builds the side, and raises CannotRun under `name` if that fails.
    """
    if not _needs_check(side.workspace):
        return None
    named = NamedFiles(side.workspace)
    programs = StalePrograms(named, changed)
    if (problem := _no_way_to_the_code(named, changed)) or not programs.changed:
        return problem
    if failure := (yield from side.build()):
        raise CannotRun(name, failure)
    problem = outside_import(named, programs.changed) or next(programs.problems(), None)
    return _noted(problem, side.workspace)


def check_installed_version(head: CommitRun) -> Generator[float, None, Verdict | None]:
    """The verdict on a run without a base, if its samples would not run the code under test."""
    if not (_needs_check(head.workspace) and own_packages(named := NamedFiles(head.workspace))):
        return None
    if failure := (yield from head.build()):
        return failure
    problem = _noted(other_version(named), head.workspace)
    return Verdict(State.INCONCLUSIVE, sentence(problem)) if problem else None


def unfit_base(
    side: CommitRun, name: str, changed: list[str]
) -> Generator[float, None, str | None]:
    """Why a commit cannot run its own code with the settings that it declares."""
    variables = side.workspace.variables
    test = side.workspace.as_defined
    if (python := test.keys.python) and not test.names_environment:
        env = variables.resolve()
        try:
            find_python(python, env, variables.launcher)
        except PlatformError as error:
            return str(error)
    try:
        return (yield from why_change_is_not_run(side, name, changed))
    except CannotRun as failure:
        if failure.is_fatal:
            raise
        return failure.verdict.reason


def _needs_check(workspace: Workspace) -> bool:
    return not (workspace.as_defined.keys.model or (workspace.folder / _PASSED_FILE).exists())


def _noted(problem: str | None, workspace: Workspace) -> str | None:
    """The problem without secrets. If there is none, the check is marked as passed."""
    if not problem:
        (workspace.folder / _PASSED_FILE).touch()
    return workspace.secrets.mask(problem) if problem else None


def _no_way_to_the_code(named: NamedFiles, changed: list[str]) -> str | None:
    """The problem of a test in which nothing leads to the repository, whatever is built there."""
    links = list(filter(named.leads_outside, named.paths))
    test = named.test
    declaring = {*named.workspace.declaration.files, *(named.root / n for n in SETTINGS_FILES)}
    edits = (named.root / name for name in changed)
    may_upgrade = any(each in declaring or each.is_relative_to(test.folder) for each in edits)
    installs = test.requirements or (test.names_environment and may_upgrade)
    has_own_inputs = len(links) < len(named.paths) or installs
    if has_own_inputs or not named.test.keys.command or named.reaches_the_code(links):
        return None
    if links:
        return (
            f"{links[0].relative_to(named.root)} is a link to a place outside the repository. "
            "Make it a relative link within the repository, or commit the file itself."
        )
    return (
        "nothing in the test leads to a commit's code. Name the program by {source} in the "
        "command, or set `install`."
    )


def _is_same(before: Path, after: Path) -> bool:
    return before.is_file() and after.is_file() and filecmp.cmp(before, after, shallow=False)
