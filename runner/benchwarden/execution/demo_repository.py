"""A git repository for a demo, which the user's own git settings do not affect."""

import os
import shutil
from pathlib import Path

from benchwarden.errors import PlatformError
from benchwarden.execution.git import git

BRANCH = "main"
_WHO = ("-c", "user.name=benchwarden demo", "-c", "user.email=demo@example.org")


class ThrowawayRepository:
    def __init__(self, folder: Path):
        if not shutil.which("git"):
            raise PlatformError("the demo compares commits, so it needs git. Install it.")
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        self.git("init")
        self.git("symbolic-ref", "HEAD", f"refs/heads/{BRANCH}")

    def git(self, *arguments: str) -> str:
        """Return what git prints, or nothing if it fails."""
        printed = git(self.folder, *_WHO, *arguments, env=without_user_settings())
        return printed.decode(errors="replace")

    def commit(self, message: str) -> None:
        self.git("add", "--all")
        if not self.git("commit", "--message", message):
            raise PlatformError(f"git made no commit in {self.folder}. Is the disk full?")


def without_user_settings() -> dict[str, str]:
    """The environment without settings that sign commits, run hooks or name a repository."""
    own = {k: v for k, v in os.environ.items() if not k.startswith(("GIT", "BENCHWARDEN_"))}
    return own | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
