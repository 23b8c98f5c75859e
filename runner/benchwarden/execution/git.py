"""Runs git, for the runner and the App."""

import os
import subprocess
from collections.abc import Collection, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import IO

from benchwarden.errors import PlatformError, UserError
from benchwarden.words import listing

NOT_IGNORED = ("--cached", "--others", "--exclude-standard")
_REPOSITORY_VARIABLES = (
    *("GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"),
    *("GIT_OBJECT_DIRECTORY", "GIT_CONFIG"),
)
_NO_HOOKS = (
    *("-c", f"core.hooksPath={os.devnull}", "-c", "core.fsmonitor=false"),
    *("-c", "safe.bareRepository=explicit"),
)
"""A commit may hold hooks at a path that the user's settings name, or settings of its own."""


class GitError(PlatformError):
    """Git failed, or is not installed."""

    def __init__(self, folder: Path, reason: str):
        super().__init__(folder, reason)
        self.folder = folder
        self.reason = reason

    def __str__(self) -> str:
        return f"git failed in {self.folder}: {self.reason}"


def git_environment(**added: str) -> dict[str, str]:
    """Our environment, without the variables by which a git hook would select its repository."""
    return {k: v for k, v in os.environ.items() if k not in _REPOSITORY_VARIABLES} | added


def run_git(
    folder: Path,
    *arguments: str,
    env: Mapping[str, str] | None = None,
    given: bytes = b"",
    to: IO[bytes] | int = subprocess.PIPE,
) -> bytes:
    """Return what git prints, or raise `GitError`. `given` is its input and `to` its output."""
    try:
        ran = subprocess.run(
            ["git", "-c", "core.longpaths=true", *_NO_HOOKS, *arguments],
            cwd=folder,
            env=env or git_environment(),
            input=given,
            stdout=to,
            stderr=subprocess.PIPE,
        )
    except FileNotFoundError as error:
        raise GitError(folder, f"{error.filename} was not found.") from None
    if ran.returncode:
        reason = ran.stderr.decode(errors="replace").strip()[-500:]
        raise GitError(folder, reason or f"it exited with {ran.returncode}.")
    return ran.stdout


def git(folder: Path, *arguments: str, env: Mapping[str, str] | None = None) -> bytes:
    """Return what git prints, or nothing if it fails, as it does outside a repository."""
    try:
        return run_git(folder, *arguments, env=env)
    except GitError:
        return b""


def git_text(folder: Path, *arguments: str) -> str:
    """Like `git`, as text without the last line end."""
    return git(folder, *arguments).decode(errors="replace").strip()


def git_names(folder: Path, *arguments: str, env: Mapping[str, str] | None = None) -> list[str]:
    """Like `git`, for a command that lists file names with `-z`."""
    return [os.fsdecode(name) for name in git(folder, *arguments, env=env).split(b"\0") if name]


def without_filters(folder: Path, but: Collection[str] = ()) -> list[str]:
    """The options that turn off the user's filters, which a commit's attributes could call."""
    keys = git_names(folder, "config", "-z", "--name-only", "--get-regexp", r"^filter\.")
    names = sorted({key.partition(".")[2].rpartition(".")[0] for key in keys}.difference(but))
    settings = ("process=", "clean=", "smudge=", "required=false")
    return [word for name in names for each in settings for word in ("-c", f"filter.{name}.{each}")]


def ls_files(root: Path, *flags: str) -> list[Path]:
    return [root / name for name in git_names(root, "ls-files", "-z", *flags)]


def find_commit(root: Path, revision: str) -> str | None:
    peeled = f"{revision}^{{commit}}"
    return git_text(root, "rev-parse", "--verify", "--end-of-options", peeled) or None


def commit_time(root: Path, commit: str) -> datetime | None:
    seconds = git_text(root, "log", "-1", "--no-show-signature", "--format=%ct", commit, "--")
    return datetime.fromtimestamp(int(seconds), UTC) if seconds.isdecimal() else None


def commit_of(root: Path, revision: str) -> str:
    """Like `find_commit`, but an unknown revision is the user's mistake."""
    if (commit := find_commit(root, revision)) is None:
        branches = git_text(root, "for-each-ref", "--format=%(refname:short)", "refs/heads").split()
        raise UserError(
            f"git knows no commit '{revision}' here. Fetch it, or check its name. "
            f"The branches are: {listing(branches) or 'none, until you commit'}."
        )
    return commit
