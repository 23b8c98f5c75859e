"""`pixi.toml`, or a `pyproject.toml` with `[tool.pixi]`, and `pixi.lock`."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from benchwarden.execution.environments.conda import (
    ACTIVATION_FILE,
    NO_ACTIVE_ENVIRONMENT,
    conda_environment,
    virtual_packages,
)
from benchwarden.execution.environments.kind import (
    ROOT,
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
    read_toml,
    value_at,
)
from benchwarden.execution.worker.disk import remove

_HOW_TO_GET = (
    "Install it as its manual says (pixi.sh); the package `pixi` of pip is another program"
)
_PACKAGES = ("dependencies", "pypi-dependencies", "constraints", "channels")
_SETTINGS = ("activation", "system-requirements", "pypi-options")
_QUOTED_OR_NOT = re.compile(r"""'[^'\n]*'|"(?:[^"\\\n]|\\.)*"|[^'"]+""")
_PREFIX = ".pixi/envs/default"


class Pixi(EnvironmentKind):
    """The workspace's default environment."""

    needs_posix = True

    def __init__(self, file: Path, root: Path):
        self._file, lock = file, file.with_name("pixi.lock")
        self.is_locked = is_shared(lock)
        manifest, dependencies = read_toml(file), set(_locked(lock) if self.is_locked else ())
        if file.name == "pyproject.toml":
            manifest = value_at(manifest, "tool", "pixi")
            dependencies |= main_dependencies(file)
        workspace = value_at(manifest, "workspace") or value_at(manifest, "project")
        dependencies.add(f"channels {value_at(workspace, 'channels')}")  # their order counts
        self._settings = [str(value_at(workspace, "exclude-newer"))]
        self._local: dict[str, list[str]] = {}
        self._builds_code = False
        for table in _default_tables(manifest):
            dependencies.update(*(flattened(key, value_at(table, key)) for key in _PACKAGES))
            self._settings += [str(value_at(table, key)) for key in _SETTINGS]
            self._builds_code |= any(_with_path(table, "dependencies"))
            for name, spec in _with_path(table, "pypi-dependencies"):
                editable = ["-e"] if spec.get("editable") else []
                self._local[name] = [*editable, str(file.parent / spec["path"])]
        if words := [word for each in self._local.values() for word in each]:
            self.for_pip = [PipCall(file.parent, words)]
        self._of_projects = Requirements(self.for_pip, root).dependencies
        activates = any(value_at(table, "activation") for table in _default_tables(manifest))
        self.may_hold_code = self._builds_code or activates
        self.files = [file, lock] if self.is_locked else [file]
        self.dependencies = frozenset(dependencies)

    def provide(self, installer: Installer) -> Environment:
        source = installer.source

        def make(folder: Path) -> None:
            pixi = installer.tool(["pixi"], _HOW_TO_GET)
            manifest = installer.copy_source(folder, self.files)
            # The user's own settings may keep environments in another place.
            if (own := manifest.with_name(".pixi")).is_symlink():
                own.unlink()
            own.mkdir(exist_ok=True)
            if not os.path.lexists(config := own / "config.toml"):
                config.write_text("detached-environments = false\n", encoding="utf-8")
            here = ["--manifest-path", str(manifest)]
            if pins := [f"{name}=={version}" for name, version in installer.pins.items()]:
                installer.run([pixi, "add", "--no-install", *here, *pins], folder)
            skipped = [f"--skip={name}" for name in self._local]
            # A lock that the manifest has outgrown is updated in the copy, as `pixi run` would do.
            update = {"PIXI_FROZEN": "false", "PIXI_LOCKED": "false"}
            installer.run([pixi, "install", *here, *skipped], folder, variables=update)
            hook = [pixi, "shell-hook", "--as-is", "--shell=bash", "--no-completions", *here]
            hook.append("--change-ps1=false")
            output = folder / ACTIVATION_FILE
            installer.run(hook, folder, variables=NO_ACTIVE_ENVIRONMENT, output=output)
            own.rename(folder / "kept")
            remove(folder / "source")
            own.parent.mkdir(parents=True)
            (folder / "kept").rename(own)

        place = installer.place_in(Path(), self._file)
        declared = sorted(self.dependencies | self._of_projects)
        code = self._builds_code and source.content
        key = [declared, self._settings, str(place), code, virtual_packages(installer)]
        folder = installer.provide(key, make)
        environment = conda_environment(folder, (folder / place).parent / _PREFIX)
        # Each commit has its own activation scripts, and its own code below PIXI_PROJECT_ROOT.
        top = f"${{{ROOT}}}" + "/.." * len(source.root.relative_to(source.top).parts)
        kept = (folder / place).with_name(".pixi")
        activation = _with_paths_from(top, environment.activation, folder / "source", kept)
        return replace(environment, activation=activation)


def _with_paths_from(top: str, script: str, copy: Path, kept: Path) -> str:
    """Put the shell's word `top` in the place of `copy`, except in paths in `kept`."""
    paths = re.compile(f"(?!{re.escape(str(kept))}){re.escape(str(copy))}")

    def replaced(part: re.Match[str]) -> str:
        form = {"'": "'\"%s\"'", '"': "%s"}.get(part[0][0], '"%s"')
        return paths.sub(form % top, part[0])

    return _QUOTED_OR_NOT.sub(replaced, script)


def _default_tables(manifest: Any) -> Iterator[Any]:
    """The tables that make up the default environment."""
    default = value_at(manifest, "environments", "default")
    names = default if isinstance(default, list) else value_at(default, "features") or []
    for feature in (manifest, *(value_at(manifest, "feature", str(name)) for name in names)):
        yield feature
        targets = value_at(feature, "target")
        yield from targets.values() if isinstance(targets, dict) else ()


def _with_path(table: Any, key: str) -> Iterator[tuple[str, dict[str, Any]]]:
    specs = value_at(table, key)
    for name, spec in specs.items() if isinstance(specs, dict) else ():
        if isinstance(value_at(spec, "path"), str):
            yield name, spec


def _locked(lock: Path) -> Iterator[str]:
    """The addresses of the default environment's packages."""
    with suppress(OSError, yaml.YAMLError, AttributeError, TypeError):
        content = yaml.load(lock.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        for packages in value_at(content, "environments", "default", "packages").values():
            yield from (str(each.get("conda") or each.get("pypi")) for each in packages)
