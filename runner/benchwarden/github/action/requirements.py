"""The oldest programs with which a runner works. The action and `doctor` both check them."""

import platform
import re
from pathlib import Path

from benchwarden.errors import PlatformError
from benchwarden.execution.git import git_text

_OLDEST_GIT = "2.31"
"""An older one ignores GIT_CONFIG_COUNT, by which it gets the token."""
_OLDEST_GLIBC = "2.28"
"""For Node 24, on which GitHub's actions run."""


def require_git(folder: Path) -> str:
    """Return git's version."""
    found = re.search(r"\d+\.\d+\S*", git_text(folder, "--version"))
    if found and _numbers(found[0]) >= _numbers(_OLDEST_GIT):
        return found[0]
    problem = f"git {found[0]} is too old" if found else "git is not on PATH"
    raise PlatformError(
        f"{problem}. Put git {_OLDEST_GIT} or later on PATH, from a module or conda-forge. "
        "`setup` is too late."
    )


def glibc_warning() -> str | None:
    """It is no error, since a site can give the runner a Node of its own."""
    library, version = platform.libc_ver()
    if library != "glibc" or _numbers(version) >= _numbers(_OLDEST_GLIBC):
        return None
    return (
        f"This machine has glibc {version}, but GitHub's actions need {_OLDEST_GLIBC} or later. "
        "Put the runner on a newer system, such as RHEL 8."
    )


def _numbers(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", version)]
