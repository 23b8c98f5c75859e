"""A model's own home, /tmp and download caches, which take the place of the user's."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchwarden.execution.worker.disk import remove

_SETTINGS = (
    *(".pip/pip.conf", ".config/pip/pip.conf", "Library/Application Support/pip/pip.conf"),
    *(".condarc", ".mambarc", ".conda/.condarc", ".config/conda/.condarc", ".config/uv/uv.toml"),
    *(".gitconfig", ".config/git/config", ".git-credentials", ".netrc", ".curlrc", ".wgetrc"),
)
_CACHES = ("PIP_CACHE_DIR", "UV_CACHE_DIR", "CONDA_PKGS_DIRS")
_WORD_START = r"(?<![^\s=<>(;&|:,])"
_CONTAINER_FOLDER = re.compile(
    rf"""({_WORD_START}(?:-[a-zA-Z])?["']?|file://)(?:/var(?=/tmp))?/(tmp|root)(?![^\s/"'`;&|):])"""
)


def user_settings() -> dict[str, Path]:
    """The files that may name the user's mirrors and logins, by their place in a home folder."""
    home = Path(os.path.expanduser("~"))  # noqa: PTH111 (Path.home raises if there is none)
    config = Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config")
    files = {
        name: config / name.removeprefix(".config/") if name.startswith(".config/") else home / name
        for name in _SETTINGS
    }
    if root := os.environ.get("MAMBA_ROOT_PREFIX"):
        files |= {f".mamba/{name}": Path(root, name) for name in (".condarc", ".mambarc")}
    return {name: to for name, to in files.items() if os.access(to, os.R_OK) and to.is_file()}


class PrivateFolders:
    def __init__(self, kept: Path, scratch: Path):
        """`kept` lasts as long as the environment, since a model may need what its recipe left."""
        self._kept = kept
        # Recipes do not quote $HOME or /tmp, so a path with a space is reached through a link.
        self._root = kept if shlex.quote(str(kept)) == str(kept) else scratch / "private"
        self._home = self._root / "root"
        self.temporary = scratch / "tmp"
        """Its path is short, as that of a socket must be."""

    def make(self) -> None:
        """Call it before each command, since the last may have removed one of them."""
        for folder in (self._kept / "root", self._kept / "tmp", self.temporary):
            folder.mkdir(parents=True, exist_ok=True)
        if not self._root.exists():
            self._root.symlink_to(self._kept)

    def variables(self) -> dict[str, str]:
        folders = {name: self._root / "downloads" / name.lower() for name in _CACHES}
        folders |= {"HOME": self._home, "TMPDIR": self.temporary}
        folders |= {"MAMBA_ROOT_PREFIX": self._home / ".mamba"}
        return {name: str(folder) for name, folder in folders.items()}

    def relocated(self, text: str) -> str:
        """A recipe's text, with these folders in place of /tmp, /var/tmp and /root."""
        return _CONTAINER_FOLDER.sub(lambda match: f"{match[1]}{self._root / match[2]}", text)

    @contextmanager
    def installing(self) -> Iterator[None]:
        """Lend copies of the user's settings. They and the downloads are removed afterwards."""
        copies = {self._kept / "root" / name: file for name, file in user_settings().items()}
        try:
            for copy, file in copies.items():
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.touch(0o600)  # it may hold a password, and a state folder may be shared
                shutil.copyfile(file, copy)
            yield
        finally:
            for path in [*copies, self._kept / "downloads"]:
                remove(path)
