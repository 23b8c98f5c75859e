"""Virtual environments that add packages to another environment, and leave that one as it is."""

import os
import re
import shlex
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from benchwarden.execution.environments.interpreters import Python, find_python
from benchwarden.execution.environments.kind import Environment, Installer
from benchwarden.execution.environments.packages import InstalledPackage, python_packages
from benchwarden.result.state import State

# For a long path or one with spaces, installers put the interpreter in the second line.
_SHEBANG = re.compile(rb"#!(/bin/sh\n'''exec' .*/python[\d.]*\W.*\n' ?'''.*|/.*/python[\d.]*)\n")
_LAST_PTH = "zz-lower-environment.pth"


def on_path(folder: Path) -> str:
    return f'export PATH={shlex.quote(str(folder))}:"$PATH"\n'


def activation_of(venv: Path) -> str:
    """What `bin/activate` does, without the prompt."""
    return f"export VIRTUAL_ENV={shlex.quote(str(venv))}\n{on_path(venv / 'bin')}"


def python_of(environment: Environment, installer: Installer) -> Python:
    """The environment's own Python, or else the machine's."""
    variables = environment.around(installer.variables, installer.source.root)
    wanted = environment.python or installer.python
    return find_python(wanted, variables.resolve(), variables.launcher)


def packages_of(environment: Environment, installer: Installer) -> dict[str, InstalledPackage]:
    if not environment.python:
        return {}
    variables = environment.around(installer.variables, installer.source.root)
    return python_packages(environment.python, variables.resolve(), variables.launcher)


def provide_venv(
    lower: Environment,
    installer: Installer,
    key: object,
    install: Callable[[Environment], None],
    with_pip: bool = False,
) -> Environment:
    """A cached virtual environment. It sees the packages of `lower`, if that has a Python."""
    python = python_of(lower, installer)

    def at(folder: Path) -> Environment:
        return replace(
            lower,
            python=str(folder / "bin" / "python"),
            activation=lower.activation + activation_of(folder),
            folders=(*lower.folders, folder),
        )

    def make(folder: Path) -> None:
        venv = [python.path, "-m", "venv", *([] if with_pip else ["--without-pip"]), str(folder)]
        # A sandbox's clean-up would remove a link to a Python that only the container has.
        venv += ["--copies"] if lower.container and installer.variables.launcher.sandbox else []
        installer.run(venv, folder, inside=lower, state=State.ERROR)
        if lower.python:
            lines = (f"import site; site.addsitedir({each!r})\n" for each in python.site_packages)
            site_packages = next(folder.glob("lib/*/site-packages"))
            (site_packages / _LAST_PTH).write_text("".join(lines), encoding="utf-8")
        install(at(folder))
        if lower.python and any(map(Path(python.prefix).is_relative_to, lower.folders)):
            _mirror(Path(python.prefix), folder, folder / "bin" / "python")

    # A virtual environment links to its interpreter, so it needs that very one.
    return at(installer.provide([lower.key, python, key], make))


def _mirror(lower: Path, upper: Path, python: Path) -> None:
    """Link to the files that packages seek below `sys.prefix`, and give scripts the new Python."""
    for entry in lower.iterdir():
        own = upper / entry.name
        if own.is_dir() and not own.is_symlink() and entry.is_dir():
            if not (own / "site-packages").exists():
                _mirror(entry, own, python)
        elif os.path.lexists(own) or entry.name == "conda-meta":
            continue
        elif upper == python.parent and (code := _python_script(entry)):
            start = f"#!/bin/sh\n'''exec' \"{python}\" \"$0\" \"$@\"\n' '''\n"
            own.write_bytes(os.fsencode(start) + code)
            own.chmod(0o755)
        else:
            own.symlink_to(entry)


def _python_script(file: Path) -> bytes | None:
    """The code after the lines that name the interpreter."""
    if not file.is_file():
        return None
    with file.open("rb") as content:
        start = content.read(4096)
        match = _SHEBANG.match(start)
        return start[match.end() :] + content.read() if match else None
