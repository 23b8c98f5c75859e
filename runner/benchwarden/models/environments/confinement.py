"""Keeping a model from this machine's files: in the sandbox, or else by limits on writing."""

import json
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from benchwarden.errors import PlatformError
from benchwarden.execution.worker.launcher import Launcher
from benchwarden.execution.worker.program_folders import program_folders
from benchwarden.execution.worker.sandbox import INSIDE, Sandbox
from benchwarden.models.checks import quoted
from benchwarden.models.environments.command_shims import CONDAS, SYSTEM_INSTALLERS
from benchwarden.models.environments.isolation import model_variables
from benchwarden.models.package.recipe import Recipe, split_words
from benchwarden.models.process import call
from benchwarden.models.request import LoadedRequest
from benchwarden.tables.text import without_comment

_LANDLOCK = Path(__file__).with_name("landlock.py")
_PROBE = 'mkdir "$1/probe" && rmdir "$1/probe" && ! mkdir "$2/probe"'
_INSTALLER = re.compile(
    rf"(sudo )?((python3? -m )?pip3? (install|uninstall|cache)"
    rf"|({'|'.join(CONDAS)}) (install|create|clean)|{'|'.join(SYSTEM_INSTALLERS)})( |$)"
)
_LITERAL = re.compile(r"""'[^']*'|"[^"$`\\]*\"""")
_PLAIN_SHELL = re.compile(r"[\w \t\n=.,:/@+%~!#*\[\]-]*")
_OUTER_PATH = re.compile(r"(^-\w+|^|=)[/~]|\.\.|file:")


def model_sandbox(request: LoadedRequest, state: Path, maker: str | None) -> Sandbox | None:
    """A sandbox, if this machine has one. `maker` is the program that makes the environment."""
    env = model_variables(request, installing=True)
    env["PATH"] += f"{os.pathsep}{Path(maker).resolve().parent}" if maker else ""
    hidden = tuple(map(os.path.abspath, (str(state), ".", env.get("HOME", "."))))
    with suppress(PlatformError):
        return Sandbox.on_this_machine(hidden).allowing(program_folders(env, hidden))
    return None


def confine(
    request: LoadedRequest,
    recipe: Recipe,
    writable: list[Path],
    scratch: Path,
    make_sandbox: Callable[[], Sandbox | None],
) -> Launcher:
    """Return a launcher whose commands can write only in `writable`.

    The sandbox comes last, since the user's own recipe may read the user's files. If this machine
    cannot confine them at all, the recipe may only install packages.
    """
    if not recipe.commands or INSIDE in os.environ:
        return Launcher()
    for launcher in map(Launcher, _prefixes([str(folder.resolve()) for folder in writable])):
        with tempfile.TemporaryDirectory(dir=scratch) as outside:
            probe = ["bash", "-c", _PROBE, "probe", str(writable[0]), outside]
            shown = "(a check of write confinement)"
            if not call(request, probe, 60, shown=shown, launcher=launcher).problem:
                return launcher
    if sandbox := make_sandbox():
        return Launcher(sandbox=sandbox)
    if line := next(_unsafe_lines(recipe), None):
        raise PlatformError(
            f"the recipe of {request.id} has the line {quoted(line)}, and this machine cannot keep "
            "it from changing your files, so nothing was run. Use --from_dockerhub, or install "
            "bubblewrap (conda-forge has it), or use Linux 5.19 or later with Landlock."
        )
    return Launcher()


def _prefixes(folders: list[str]) -> Iterator[list[str]]:
    if sys.platform == "linux":
        yield [sys.executable, "-IS", str(_LANDLOCK), *folders, "--"]
    if macos := shutil.which("sandbox-exec"):
        paths = (f"(subpath {json.dumps(each, ensure_ascii=False)})" for each in [*folders, "/dev"])
        allowed = f"(allow file-write* {' '.join(paths)})"
        yield [macos, "-p", f"(version 1) (allow default) (deny file-write*) {allowed}"]


def _unsafe_lines(recipe: Recipe) -> Iterator[str]:
    for name, value in recipe.variables:
        # PIP_TARGET, for example, moves an installation.
        if name.startswith(("PIP_", "CONDA", "MAMBA_", "XDG_")) and _OUTER_PATH.search(value):
            yield f"ENV {name}={value}"
    yield from (line for line in recipe.commands if not _only_installs(line))


def _only_installs(line: str) -> bool:
    """Whether it only calls package installers, with no path that leaves the model's folder."""
    line = without_comment(line.replace("\\\n", ""))
    if not _PLAIN_SHELL.fullmatch(_LITERAL.sub("", line).replace("&&", "")):
        return False
    commands = filter(None, map(split_words, re.split(r"&&|\n", line)))
    return all(
        _INSTALLER.match(" ".join(words)) and not any(map(_OUTER_PATH.search, words))
        for words in commands
    )
