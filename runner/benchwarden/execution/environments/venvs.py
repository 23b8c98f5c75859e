"""Virtual environments that add packages to another environment, and leave that one as it is."""

import os
import shlex
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from benchwarden.execution.environments.interpreters import Python, find_python
from benchwarden.execution.environments.kind import Environment, Installer
from benchwarden.execution.environments.packages import InstalledPackage, python_packages
from benchwarden.execution.worker.system import (
    in_shell_path,
    link_or_mirror,
    script_for,
    venv_python,
)
from benchwarden.result.state import State

_LAST_PTH = "zz-lower-environment.pth"


def on_path(folder: Path) -> str:
    return f'export PATH={shlex.quote(in_shell_path(folder))}:"$PATH"\n'


def activation_of(venv: Path) -> str:
    """What `bin/activate` does, without the prompt."""
    return f"export VIRTUAL_ENV={shlex.quote(str(venv))}\n{on_path(venv_python(venv).parent)}"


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
            python=str(venv_python(folder)),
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
            site_packages = next(folder.glob("[Ll]ib/**/site-packages"))
            (site_packages / _LAST_PTH).write_text("".join(lines), encoding="utf-8")
        install(at(folder))
        if lower.python and any(map(Path(python.prefix).is_relative_to, lower.folders)):
            _mirror(Path(python.prefix), folder, venv_python(folder))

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
        elif upper == python.parent and (script := script_for(python, entry)):
            own.write_bytes(script)
            own.chmod(0o755)
        else:
            link_or_mirror(entry, own)
