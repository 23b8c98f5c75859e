"""Keeping a model apart from the user's home, /tmp, caches, variables and secrets."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchwarden.execution.worker.disk import remove
from benchwarden.execution.worker.secrets import Secrets
from benchwarden.execution.worker.variables import Variables, isolated
from benchwarden.models.request import LoadedRequest

_SETTINGS = (
    *(".pip/pip.conf", ".config/pip/pip.conf", "Library/Application Support/pip/pip.conf"),
    *(".condarc", ".mambarc", ".conda/.condarc", ".config/conda/.condarc", ".config/uv/uv.toml"),
    *(".gitconfig", ".config/git/config", ".git-credentials", ".netrc", ".curlrc", ".wgetrc"),
)
_LOGINS = (".git-credentials", ".netrc")
_REDIRECTING = re.compile(
    r"VIRTUAL_ENV|CONDA_(PREFIX|DEFAULT_ENV|ENVS_PATH)|PIP_(TARGET|PREFIX|ROOT|SRC|LOG|PYTHON)"
    r"|XDG_(\w+_HOME|RUNTIME_DIR)|CARGO_HOME"
)
"""These would lead an installer to the user's own folders."""
_CACHES = ("PIP_CACHE_DIR", "UV_CACHE_DIR", "CONDA_PKGS_DIRS")
_WORD_START = r"(?<![^\s=<>(;&|:,])"
_CONTAINER_FOLDER = re.compile(
    rf"""({_WORD_START}(?:-[a-zA-Z])?["']?|file://)(?:/var(?=/tmp))?/(tmp|root)(?![^\s/"'`;&|):])"""
)


def _user_settings() -> dict[str, Path]:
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
        """This path is short, since sockets are made in it and their paths have a limit."""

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
        """Replace /tmp, /var/tmp and /root in a recipe's text with the private folders."""
        return _CONTAINER_FOLDER.sub(lambda match: f"{match[1]}{self._root / match[2]}", text)

    @contextmanager
    def installing(self, with_logins: bool) -> Iterator[None]:
        """Copy the user's settings in, and remove the copies and the downloads afterwards."""
        settings = _user_settings().items()
        copies = {
            self._kept / "root" / n: to for n, to in settings if with_logins or n not in _LOGINS
        }
        try:
            for copy, file in copies.items():
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.touch(0o600)  # it may hold a password, and a state folder may be shared
                shutil.copyfile(file, copy)
            yield
        finally:
            for path in [*copies, self._kept / "downloads"]:
                remove(path)


def model_variables(request: LoadedRequest, installing: bool = False) -> dict[str, str]:
    """A model gets a sample's variables. Only its installation gets mirrors and proxies."""
    allowed = Variables.allowed(dict.fromkeys(request.variables), None)
    downloads = allowed.downloads()
    # A sample's variables are chosen already, and include what its platform sets.
    env = dict(os.environ) if request.is_sample else allowed.resolve()
    env = {name: to for name, to in env.items() if name not in downloads}
    env |= (downloads if installing else {}) | allowed.own
    return {name: to for name, to in isolated(env).items() if not _REDIRECTING.fullmatch(name)}


def model_secrets(request: LoadedRequest) -> Secrets:
    """Look in all addresses, and in all variables, since git and containers' engines get all."""
    sources = request.hub.sources
    others = [("URL", request.url or ""), ("OWNER", sources.owner), ("BUCKET", sources.bucket)]
    for file in _user_settings().values():
        text = file.read_text(errors="replace")
        others += [("SETTINGS", address) for address in re.findall(r"""\w+://[^\s"']+""", text)]
        others += [("PASSWORD", word) for word in re.findall(r"\bpassword[\s=]+(\S+)", text)]
    return Secrets(os.environ, request.variables, others)
