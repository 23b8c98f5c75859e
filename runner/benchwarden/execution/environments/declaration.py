"""All that a test installs on one commit, and the list of the kinds of environment."""

import os
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from benchwarden.definitions.definition import Definition
from benchwarden.definitions.environment import ImageKeys, environment_file, kind_of_file
from benchwarden.errors import UserError
from benchwarden.execution.environments.conda import Conda
from benchwarden.execution.environments.containers import ApptainerDefinition, Image, text_of
from benchwarden.execution.environments.interpreters import is_version
from benchwarden.execution.environments.kind import (
    Environment,
    EnvironmentKind,
    Installer,
    is_shared,
)
from benchwarden.execution.environments.pip import PipProject, RequirementsFile
from benchwarden.execution.environments.pixi import Pixi
from benchwarden.execution.environments.requirements import (
    PipCall,
    Requirements,
    pip_arguments,
    read_toml,
    value_at,
)
from benchwarden.execution.environments.uv import LOCK, Uv
from benchwarden.execution.source import Source

_ROOT_FILES = (
    *("pixi.toml", "environment.yml", "environment.yaml"),
    *("pyproject.toml", "requirements.txt", "*.def"),
)


class Machine(EnvironmentKind):
    """The programs that the machine has."""

    is_locked = True

    def provide(self, installer: Installer) -> Environment:
        return Environment()


def root_environments(root: Path) -> dict[str, EnvironmentKind]:
    """The files at a project's root that declare dependencies, the most complete first."""
    files = [file for pattern in _ROOT_FILES for file in sorted(root.glob(pattern))]
    found = {}
    # Compilers and linkers have files that end in .def too.
    for file in (f for f in files if f.suffix != ".def" or "bootstrap:" in text_of(f).lower()):
        with suppress(UserError, OSError):
            if (kind := read_kind(file, root)).dependencies:
                found[file.name] = kind
    # Beside a pyproject.toml without a lock, a requirements.txt is what has the versions.
    return dict(
        sorted(
            found.items(), key=lambda each: isinstance(each[1], PipProject | ApptainerDefinition)
        )
    )


def read_kind(file: Path, root: Path, installed: dict[Path, str] | None = None) -> EnvironmentKind:
    """`installed` has the folders that `install` names, each with its extras."""
    match kind_of_file(file.name):
        case "conda":
            return Conda(file, root)
        case "pixi":
            return Pixi(file, root)
        case "apptainer":
            return ApptainerDefinition(file, root)
        case "pyproject":
            tools, has_lock = read_toml(file).get("tool"), is_shared(file.with_name(LOCK))
            if value_at(tools, "pixi") and not has_lock:
                return Pixi(file, root)
            is_uv = has_lock or value_at(tools, "uv") is not None
            return Uv(file, installed or {}) if is_uv else PipProject(file)
    return RequirementsFile(file, root)


class Declaration:
    """A test's `environment`, with its own `requirements.txt` and its `install` on top."""

    def __init__(self, test: Definition, source: Source):
        keys, root, self._source = test.keys, source.root, source
        own = [PipCall(test.folder, ["-r", str(test.requirements)])] if test.requirements else []
        if arguments := pip_arguments(keys.install or (), root, test.folder):
            own.append(PipCall(root, arguments))
        self.kind: EnvironmentKind = Machine()
        self.file = environment_file(keys.environment, root, test.folder)
        if isinstance(keys.environment, ImageKeys):
            self.kind = Image(keys.environment.image)
        elif self.file:
            self.kind = read_kind(self.file, root, Requirements(own, root).projects)
        self.calls = [*self.kind.for_pip, *own]
        self.of_pip = of_pip = Requirements(self.calls, root)
        self.projects = [*self.kind.projects, *of_pip.projects]
        """The folders of code that are installed."""
        copied = (each for each in self.kind.copied if each.is_relative_to(root) and each.is_file())
        files = (*self.kind.files, *copied, *of_pip.files)
        self.files = list(dict.fromkeys(Path(os.path.normpath(each)) for each in files))
        """The files that say what is installed."""
        self.dependencies = self.kind.dependencies | of_pip.dependencies
        self.needs_venv = bool(self.calls) or is_version(keys.python)
        self.is_locked = self.kind.is_locked and not own

    @cached_property
    def contents(self) -> frozenset[str]:
        """What the `environment` key's layer is made from."""
        return self.kind.contents(self._source)
