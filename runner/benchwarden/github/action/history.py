"""Fetches the history that builds, comparisons and bisections need into a shallow checkout.

The checkout holds no credentials, so this is done in the step that has the token. Git gets it in
its environment, and only for GitHub's own address, so nothing of it stays on disk.
"""

import base64
import os
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from benchwarden.errors import PlatformError, UserError
from benchwarden.execution.git import GitError, find_commit, git, git_environment, run_git

_NAME = re.compile(r"(?!HEAD$)\w[\w./+-]*")
_PAUSES = (2, 10)
_TAGS = "+refs/tags/*:refs/tags/*"
_WHOLE_HISTORY = ("--unshallow", "--filter=blob:none", "origin", _TAGS)
_FILES_AT_ONCE = 2000


def fetch_history(root: Path) -> None:
    """Fetch the earlier commits and tags, from which builds take their version.

    Older files are left on the server, if it can do that.
    """
    if _lines(root, "rev-parse", "--is-shallow-repository") == ["true"]:
        _fetch_or_fail(root, *_WHOLE_HISTORY, *_lines(root, "rev-parse", "HEAD"))
    for path in _submodules(root):
        # The token may not open a submodule that was checked out with another key.
        with suppress(PlatformError):
            fetch_history(root / path)


def fetch_base(root: Path, revision: str) -> str:
    """Fetch the commit that a revision names, with its files, submodules and LFS files."""
    if not (commit := _resolve(root, revision)):
        raise UserError(
            f"the action's input base is '{revision}', but the repository has no such commit. "
            "Name a branch, a tag or a commit, or write none."
        )
    _fetch_files(root, [commit])
    return commit


def fetch_range(root: Path, good: str, bad: str) -> None:
    """Fetch every commit of the first-parent history between the two."""
    # If the good one is not among them, `bisect` says so.
    if good in (line := _lines(root, "rev-list", "--first-parent", bad)):
        _fetch_files(root, line[: line.index(good) + 1])


def _resolve(root: Path, revision: str) -> str | None:
    # A name may be stale in a workspace that earlier jobs have used.
    if re.fullmatch(r"HEAD.*|[0-9a-f]{40}", revision) and _has_commit(root, revision):
        return find_commit(root, revision)
    if _NAME.fullmatch(revision) and not _fetch(root, "origin", revision):
        return find_commit(root, "FETCH_HEAD")
    # A revision such as main~3 or a short hash can only be resolved with all branches.
    _fetch_or_fail(root, "origin", _TAGS, "+refs/heads/*:refs/remotes/origin/*")
    return find_commit(root, revision) or find_commit(root, f"origin/{revision}")


def _fetch_files(root: Path, commits: Sequence[str]) -> None:
    """Fetch the commits' files, and LFS files and submodules if the checkout has those."""
    trees = (f"{commit}^{{tree}}" for commit in commits)
    listed = _lines(root, "rev-list", "--objects", "--missing=print", *trees)
    missing = [line[1:] for line in listed if line.startswith("?")]
    for start in range(0, len(missing), _FILES_AT_ONCE):
        some = missing[start : start + _FILES_AT_ONCE]
        _fetch_or_fail(root, "--no-tags", "--negotiation-tip=refs/none/*", "origin", *some)
    if (root / _lines(root, "rev-parse", "--git-path", "lfs/objects")[0]).is_dir():
        _with_token(root, "lfs", "fetch", "origin", *commits)
    for path in _submodules(root):
        asked = (_lines(root, "rev-parse", "--verify", f"{commit}:{path}") for commit in commits)
        inner = {sha for found in asked for sha in found}
        for sha in inner:
            if not _has_commit(root / path, sha):
                _fetch(root / path, "origin", sha)
        _fetch_files(root / path, [sha for sha in sorted(inner) if _has_commit(root / path, sha)])


def _has_commit(root: Path, revision: str) -> bool:
    """Other commands would try to fetch it into a partial clone, without the token."""
    return bool(_lines(root, "rev-list", "-1", "--missing=allow-any", revision, "--"))


def _submodules(root: Path) -> list[str]:
    return _lines(root, "submodule", "--quiet", "foreach", 'echo "$sm_path"')


def _lines(root: Path, *arguments: str) -> list[str]:
    return os.fsdecode(git(root, *arguments)).splitlines()


def _fetch_or_fail(root: Path, *arguments: str) -> None:
    for pause in (0, *_PAUSES):
        time.sleep(pause)
        if not (error := _fetch(root, *arguments)):
            return
    raise PlatformError(f"git could not fetch the repository's history: {error}")


def _fetch(root: Path, *arguments: str) -> str:
    return _with_token(root, "fetch", "--quiet", "--no-recurse-submodules", *arguments)


def _with_token(root: Path, *arguments: str) -> str:
    """Run git with the token. Return its error message, or nothing if it succeeded."""
    server = os.environ.get("GITHUB_SERVER_URL", "https://github.com").rstrip("/")
    login = base64.b64encode(f"x-access-token:{os.environ['GITHUB_TOKEN'].strip()}".encode())
    header = f"http.{server}/.extraheader"
    settings = [
        # The empty value clears a header that the checkout kept, since GitHub refuses two.
        (header, ""),
        (header, f"Authorization: Basic {login.decode()}"),
        (f"url.{server}/.insteadOf", f"git@{urlsplit(server).hostname}:"),
    ]
    first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    env = {"GIT_CONFIG_COUNT": str(first + len(settings)), "GIT_TERMINAL_PROMPT": "0"}
    for number, (key, value) in enumerate(settings, first):
        env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    try:
        run_git(root, *arguments, env=git_environment(**env))
    except GitError as error:
        return error.reason
    return ""
