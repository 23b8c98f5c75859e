"""`pyproject.toml` with `uv.lock`."""

from collections.abc import Mapping
from pathlib import Path

from benchwarden.execution.environments.kind import Environment, Installer, Kind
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

LOCK = "uv.lock"
_HOW_TO_GET = "Install it with `pipx install uv`"
_CHOOSE_VERSIONS = ("sources", "constraint-dependencies", "override-dependencies")
_SETTINGS = (("tool", "uv"), ("dependency-groups",), ("project", "requires-python"))
_PROJECTS_FILE = "projects.txt"


class Uv(Kind):
    def __init__(self, file: Path, installed: Mapping[Path, str]):
        """`installed` has the folders that `install` names, each with its extras."""
        self._folder = folder = file.parent
        self._content = content = read_toml(file)
        self._extras = [each.strip() for each in installed.get(folder, "").split(",") if each]
        beside = (folder / name for name in (LOCK, "uv.toml", ".python-version"))
        self.files = [file, *filter(Path.is_file, beside)]
        self.is_locked = folder / LOCK in self.files
        dependencies = main_dependencies(file)
        for key in _CHOOSE_VERSIONS:
            dependencies |= flattened(key, value_at(content, "tool", "uv", key))
        members = value_at(content, "tool", "uv", "workspace", "members") or []
        self.projects = [folder, *(path for each in members for path in folder.glob(each))]
        for package in read_toml(folder / LOCK).get("package", []):
            origin = package.get("source", {})
            if place := origin.get("editable") or origin.get("directory") or origin.get("virtual"):
                self.projects.append(folder / place)
            else:
                archive = folder / origin.get("path", "")
                exact = checksum(archive) if archive.is_file() else origin.get("git", "")
                dependencies.add(f"{package.get('name')}=={package.get('version')} {exact}".strip())
        self.dependencies = frozenset(dependencies)

    def provide(self, installer: Installer) -> Environment:
        source, python = installer.source, python_of(Environment(), installer)
        options = [f"--extra={each}" for each in self._extras]
        options += ["--python", python.path] if installer.python else []

        def make(folder: Path) -> None:
            uv = installer.tool(["uv"], _HOW_TO_GET)
            copy = moved(self._folder, source.root, source.copy_to(folder / "source"))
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
            [checksum(file) for file in self.files[1:] if file.name != LOCK],
            [str(value_at(self._content, *keys)) for keys in _SETTINGS],
            [options, python, installer.toolchain],
        ]
        folder = installer.provide(key, make)
        venv = folder / "venv"
        return Environment(str(venv / "bin/python"), (), activation_of(venv), (folder,))

    def install_projects(self, installer: Installer, into: Environment, root: Path) -> None:
        copy = moved(self._folder, installer.source.root, root)
        exported = PipCall(copy, ["-r", str(into.folders[0] / _PROJECTS_FILE)])
        if projects := Requirements([exported], root).projects:
            uv = installer.tool(["uv"], _HOW_TO_GET)
            install = [uv, "pip", "install", "--no-deps", "--python", str(into.python)]
            # They are editable, as `uv sync` makes them, and the copy stays.
            editable = [f"--editable={path}" for path in projects]
            installer.run(install + editable, into.folders[-1], copy, into)
