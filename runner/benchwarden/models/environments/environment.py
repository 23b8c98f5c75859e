"""A model's own environment: built once from its recipe, and kept in the state folder."""

import json
import os
import platform
import re
import shlex
import shutil
import time
from collections.abc import Iterator
from functools import partial
from glob import glob
from pathlib import Path

from benchwarden.errors import PlatformError
from benchwarden.execution.cache import Entry
from benchwarden.execution.environments.conda import ALWAYS_YES, conda_programs
from benchwarden.execution.environments.interpreters import search_python
from benchwarden.execution.source import Snapshot, checksums, digest
from benchwarden.execution.worker.launcher import Launcher
from benchwarden.execution.worker.sandbox import INSIDE
from benchwarden.execution.worker.system import describe_status
from benchwarden.models.checks import Fault, quoted
from benchwarden.models.environments import command_shims
from benchwarden.models.environments.confinement import confine, model_sandbox
from benchwarden.models.environments.isolation import PrivateFolders, model_variables
from benchwarden.models.log import say
from benchwarden.models.package.files import copy_model, disk_usage, files_in
from benchwarden.models.package.recipe import Recipe, split_words
from benchwarden.models.process import CallResult, call
from benchwarden.models.request import LoadedRequest
from benchwarden.pipeline.runs.folder import default_state
from benchwarden.tables.text import without_comment

_NO_NETWORK = re.compile(
    "NewConnectionError|ConnectTimeoutError|ReadTimeoutError|ProxyError|SSLError|IncompleteRead"
    "|name resolution|Could not resolve|Connection (refused|reset|timed out)|Network is unreachable"
    r"|Failed to connect|CondaHTTPError|Download error|HTTP error (5\d\d|429)|too many \d+ error",
    re.IGNORECASE,
)
_ONLY_INSTALLS = re.compile(r"(pip|conda) install [^&;|\n]*")
_WORD = re.compile(r"[^\s;&|()'\"`=]+")
_WRITE_REFUSED = re.compile(
    r"Permission denied|Read-only file system|Operation not permitted|cross-device link"
)
_FOR_VENV = ("ensurepip", "venv")
_FORMAT = 2
"""This is part of an environment's key. Raise it when older environments would no longer run."""


def _scripts(words: set[str], folder: Path) -> list[Path]:
    """The model's shell scripts that these words name."""
    names = {Path(word).name for word in words if word.endswith(".sh")}
    return [file for file in files_in(folder) if file.name in names] if names else []


def _words_of(recipe: Recipe, folder: Path) -> set[str]:
    """Collect the commands' words, also from quotes, options and the scripts that they name."""
    words = {word for command in recipe.commands for word in split_words(command)}
    words |= {part for word in words for part in _WORD.findall(word)}
    for file in _scripts(words, folder):
        words.update(_WORD.findall(without_comment(file.read_text(errors="replace"))))
    return words


class ModelEnvironment:
    def __init__(self, request: LoadedRequest, recipe: Recipe, folder: Path):
        """`folder` is a copy of the model in a scratch folder. Both may be changed."""
        self._request = request
        self._recipe = recipe
        self._folder = folder
        self._words = _words_of(recipe, folder)
        env = model_variables(request)
        self._conda = next(filter(None, map(shutil.which, conda_programs(env))), None)
        wants_conda = not self._words.isdisjoint(command_shims.CONDAS)
        python = None if wants_conda else search_python(recipe.python, env, Launcher(), _FOR_VENV)
        self._python = python.real_path if python else None
        if not (self._python or self._conda):
            needs = "conda packages" if wants_conda else f"Python {recipe.python}, which is absent"
            fix = "Put micromamba, mamba or conda on PATH."
            raise PlatformError(f"{request.id} needs {needs}. {fix}")
        state = (request.state or default_state()).resolve()
        self._make_sandbox = partial(model_sandbox, request, state, self._python or self._conda)
        self._sandbox = None if request.folder else self._make_sandbox()
        if not (self._sandbox or request.folder or INSIDE in os.environ):
            say(
                "This machine has no sandbox, so the model runs as you. bubblewrap would confine it"
            )
        self._entry = Entry(state / "environments" / self._key()[:24])
        self._home = self._entry.path
        self._prefix = self._home / "prefix"
        self._private = PrivateFolders(self._home / "private", folder.parent)

    @property
    def left_out(self) -> list[str]:
        """The installers of system packages that the recipe calls, which are never run."""
        return sorted(self._words.intersection(command_shims.SYSTEM_INSTALLERS))

    @property
    def is_offline(self) -> bool:
        return bool(self._sandbox) and not self._request.network

    def provide(self) -> None:
        self._entry.provide(self._build)
        for name in json.loads((self._home / "added.json").read_bytes()):
            (self._folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(self._home / "source" / name, self._folder / name)

    def size(self) -> int:
        return disk_usage(self._prefix) + disk_usage(self._home / "envs")

    def remove(self) -> None:
        with self._entry.lock():
            self._entry.clear()

    def run(self, line: str, limit: float, cwd: Path) -> CallResult:
        """Run a line of bash in the environment."""
        ran = self._call(line, limit, cwd, Launcher(sandbox=self._sandbox))
        if not (self._sandbox and ran.problem):
            return ran
        if self.is_offline and _NO_NETWORK.search(ran.log):
            raise PlatformError(
                f"{self._request.id} failed in a sandbox without a network, so it has no verdict. "
                f"If it may use the network, add --network.\n{ran.log}"
            )
        return ran._replace(problem=f"{ran.problem}, in a sandbox")

    def _call(
        self, line: str, limit: float, cwd: Path, launcher: Launcher, installing: bool = False
    ) -> CallResult:
        self._private.make()
        script = "\n".join([*self._activation(), line])
        env = model_variables(self._request, installing) | self._private.variables()
        own = [self._folder.parent, self._home if installing else self._home / "private"]
        launcher = launcher.allowing([self._home], own, installing or self._request.network)
        try:
            return call(self._request, ["bash", "-c", script], limit, cwd, env, line, launcher)
        finally:
            if launcher.sandbox:
                launcher.sandbox.remove_traps(own, to_write=True)

    def _reads_files(self) -> bool:
        names = {re.sub(r"^-r|\[.*", "", word) for word in self._words}
        # Unlike Path.glob, this takes any text.
        return any(glob(name, root_dir=self._folder) for name in names if name[:1] not in "/")  # noqa: PTH207

    def _key(self) -> str:
        code = Snapshot(self._folder, self._folder, None, None, "")
        maker = self._python or self._request.hub.sources.conda_channel
        files = self._reads_files() and checksums(code, self._folder)
        # A stranger's model can write to its environment's home folder, so no other gets that.
        owner = [self._request.id, self._request.hub.sources.owner] if self._sandbox else []
        return digest([vars(self._recipe), maker, platform.machine(), files, _FORMAT, *owner])

    def _activation(self) -> Iterator[str]:
        for name, value in self._recipe.variables:
            text = json.dumps(self._private.relocated(value), ensure_ascii=False)
            yield f"export {shlex.quote(name)}={text}"
        variables = {"PYTHONNOUSERSITE": "1", "PIP_USER": "0", "PIP_NO_INPUT": "1"}
        variables |= self._private.variables()
        variables["VIRTUAL_ENV" if self._python else "CONDA_PREFIX"] = str(self._prefix)
        if not self._python:
            variables |= ALWAYS_YES
            variables["CONDA_PREFIX_1"] = str(self._home)
            variables["CONDA_ENVS_DIRS"] = str(self._home / "envs")
            variables["CONDA_CHANNELS"] = self._request.hub.sources.conda_channel
        yield from (f"export {name}={shlex.quote(value)}" for name, value in variables.items())
        home = shlex.quote(str(self._home))
        yield f'export PATH={home}/tools:{home}/prefix/bin:"$PATH" PIP_REQUIRE_VIRTUALENV=0'
        scripts = f"{home}/{command_shims.CONDA_PROFILE} {home}/prefix/etc/conda/activate.d/*.sh"
        yield f'for file in {scripts}; do [ -e "$file" ] && . "$file"; done'

    def _build(self, home: Path) -> None:
        recipe, source = self._recipe, home / "source"
        say(f"Building its environment, with Python {recipe.python}")
        deadline = time.monotonic() + self._request.setup_limit
        command_shims.write_shims(home, None if self._python else self._conda)
        # Commands may read the model's files or add to them, and what they add must be kept.
        if self._reads_files() or not all(map(_ONLY_INSTALLS.fullmatch, recipe.commands)):
            copy_model(self._folder, source)
        source.mkdir(exist_ok=True)
        for script in _scripts(self._words, source):
            # A self-extracting installer must stay as it is.
            if b"\0" not in (text := script.read_bytes()):
                script.write_bytes(os.fsencode(self._adapted(os.fsdecode(text))))
        before = {file: file.stat().st_mtime_ns for file in files_in(source)}
        self._private.make()
        writable = [home, self._private.temporary]
        confined = Launcher(sandbox=self._sandbox)
        if not self._sandbox:
            scratch = self._folder.parent
            confined = confine(self._request, recipe, writable, scratch, self._make_sandbox)
        creation = self._creation()
        steps = [(creation, creation), *((line, self._adapted(line)) for line in recipe.commands)]
        with self._private.installing(with_logins=not self._sandbox):
            for line, adapted in steps:
                left = deadline - time.monotonic()
                ran = self._call(adapted, left, source, confined, installing=True)
                if ran.problem:
                    raise self._failure(line, ran)
        added = [f for f in files_in(source) if before.get(f) != f.stat().st_mtime_ns]
        (home / "added.json").write_text(json.dumps([str(f.relative_to(source)) for f in added]))

    def _adapted(self, commands: str) -> str:
        return self._private.relocated(command_shims.without_system_removals(commands))

    def _creation(self) -> str:
        if self._python:
            options = [] if self._recipe.commands else ["--without-pip"]
            return shlex.join([self._python, "-m", "venv", *options, str(self._prefix)])
        channel = ["--override-channels", "-c", self._request.hub.sources.conda_channel]
        packages = [f"python={self._recipe.python}", "pip"]
        create = shlex.join(["conda", "create", "-p", str(self._prefix), *channel, *packages])
        # conda refuses to make the environment that is active.
        return f"CONDA_PREFIX= {create}"

    def _failure(self, line: str, ran: CallResult) -> Exception:
        is_first = line == self._creation()
        creation = f"Making an environment of Python {self._recipe.python}"
        step = creation if is_first else quoted(line)
        if ran.timed_out:
            reason = f"{step} was still running when the time to build the environment was over."
            return Fault(reason, "If it only needs longer, raise --setup_timeout.", ran.log)
        if _NO_NETWORK.search(ran.log) or (is_first and self._python):
            return PlatformError(
                f"{step} failed for a reason outside the model, so {self._request.id} has no "
                f"verdict. Check the network and this machine, and try again.\n{ran.log}"
            )
        # Exit code 126 is that of a script which is not executable.
        if _WRITE_REFUSED.search(ran.log) and ran.problem != describe_status(126):
            return PlatformError(
                f"{step} was denied access to a file, so {self._request.id} has no verdict. "
                "A recipe may write only in the model's folder, its environment, ~ and /tmp. "
                f"Change the line, or use --from_dockerhub.\n{ran.log}"
            )
        fix = "Check that each package exists in that version, for this Python and machine."
        return Fault(f"{step} failed: {ran}", fix, ran.log)
