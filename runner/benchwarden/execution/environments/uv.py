"""`pyproject.toml` with `uv.lock`."""

from collections.abc import Mapping
from glob import glob
from pathlib import Path
from typing import Any

from benchwarden.execution.environments.kind import (
    Environment,
    EnvironmentKind,
    Installer,
    is_shared,
)
from benchwarden.execution.environments.pip import main_dependencies
from benchwarden.execution.environments.requirements import (
    PipCall,
    Requirements,
    flattened,
    project_dependencies,
    read_toml,
    value_at,
)
from benchwarden.execution.environments.venvs import activation_of, python_of
from benchwarden.execution.source import checksum, moved
from benchwarden.execution.worker.disk import remove
from benchwarden.execution.worker.system import venv_python

LOCK = "uv.lock"
_HOW_TO_GET = "Install it with `pipx install uv`"
_CHOOSE_VERSIONS = ("sources", "constraint-dependencies", "override-dependencies")
_SETTINGS = (("tool", "uv"), ("dependency-groups",), ("project", "requires-python"))
_SETTINGS_FILES = ("uv.toml", ".python-version")
_ORIGINS = ("editable", "directory", "virtual", "path", "git")
_PROJECTS_FILE = "projects.txt"


class Uv(EnvironmentKind):
    def __init__(self, file: Path, installed: Mapping[Path, str]):
        """`installed` has the folders that `install` names, each with its extras."""
        self._folder = folder = file.parent
        self._content = content = read_toml(file)
        self._extras = [each.strip() for each in installed.get(folder, "").split(",") if each]
        self.is_locked = is_shared(folder / LOCK)
        self._settings = list(filter(Path.is_file, (folder / name for name in _SETTINGS_FILES)))
        self.files = [file, *self._settings, *([folder / LOCK] if self.is_locked else [])]
        dependencies = main_dependencies(file)
        for key in _CHOOSE_VERSIONS:
            dependencies |= flattened(key, value_at(content, "tool", "uv", key))
        if (python := folder / ".python-version").is_file():
            dependencies.add(f"python {python.read_bytes().split()}")
        members = _items(value_at(content, "tool", "uv", "workspace", "members"))
        places = [path for each in members for path in glob(str(each), root_dir=folder)]  # noqa: PTH207
        sources = _items(value_at(content, "tool", "uv", "sources"))
        places += [value_at(each, "path") for each in sources]
        for package in _items(read_toml(folder / LOCK).get("package")) if self.is_locked else ():
            origin = {key: str(value_at(package, "source", key) or "") for key in _ORIGINS}
            if place := origin["editable"] or origin["directory"] or origin["virtual"]:
                places.append(place)
            else:
                archive = folder / origin["path"]
                exact = checksum(archive) if archive.is_file() else origin["git"]
                name, version = value_at(package, "name"), value_at(package, "version")
                dependencies.add(f"{name}=={version} {exact}".strip())
        self._places = sorted({".", *(each for each in places if isinstance(each, str))})
        self.projects = list(filter(Path.is_dir, (folder / each for each in self._places)))
        self.dependencies = frozenset(dependencies)

    def provide(self, installer: Installer) -> Environment:
        python = python_of(Environment(), installer)
        options = [f"--extra={each}" for each in self._extras]
        options += ["--python", python.path] if installer.python else []

        def make(folder: Path) -> None:
            uv = installer.tool(["uv"], _HOW_TO_GET)
            copy = installer.copy_source(folder, self.files).parent
            pins = [f"--upgrade-package={name}=={to}" for name, to in installer.pins.items()]
            where = {"UV_PROJECT_ENVIRONMENT": str(folder / "venv"), "VIRTUAL_ENV": ""}
            # A lock that the project has outgrown is updated in the copy, as `uv run` would do.
            where |= {"UV_FROZEN": "0", "UV_LOCKED": "0"}
            sync = [uv, "sync", "--no-install-local", "--compile-bytecode", *options, *pins]
            installer.run(sync, folder, copy, variables=where)
            export = [uv, "export", "--frozen", "--no-hashes", *options]
            installer.run(export, folder, copy, output=folder / _PROJECTS_FILE)
            remove(folder / "source")

        key = [
            sorted(self.dependencies.union(*map(project_dependencies, self.projects))),
            [checksum(file) for file in self._settings],
            [self._places, "build-system" in self._content],
            [str(value_at(self._content, *keys)) for keys in _SETTINGS],
            [options, python, installer.toolchain],
        ]
        folder = installer.provide(key, make)
        venv = folder / "venv"
        return Environment(str(venv_python(venv)), None, activation_of(venv), (folder,))

    def install_projects(self, installer: Installer, into: Environment, root: Path) -> None:
        copy = moved(self._folder, installer.source.root, root)
        exported = PipCall(copy, ["-r", str(into.folders[0] / _PROJECTS_FILE)])
        if projects := Requirements([exported], root).projects:
            uv = installer.tool(["uv"], _HOW_TO_GET)
            install = [uv, "pip", "install", "--no-deps", "--python", str(into.python)]
            # They are editable, as `uv sync` makes them, and the copy stays.
            editable = [f"--editable={path}" for path in projects]
            installer.run(install + editable, into.folders[-1], copy, into)


def _items(value: Any) -> list[Any]:
    """The items of a list or a table. For anything else, uv says what is wrong."""
    items = list(value.values()) if isinstance(value, dict) else value
    return items if isinstance(items, list) else []
