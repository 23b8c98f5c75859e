"""Makes a test's environment in layers, so that an edit installs again only what it affects.

The lowest layer is that of the `environment` key. The packages that pip adds are the next, and the
repository's own code is the top one.
"""

import os
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchwarden.definitions.project import SETTINGS_FILES
from benchwarden.errors import PlatformError
from benchwarden.execution.environments.build_requirements import can_be_cached, install_projects
from benchwarden.execution.environments.declaration import Declaration
from benchwarden.execution.environments.kind import Environment, Installer, code_checksums
from benchwarden.execution.environments.pip import provide_packages, run_pip, with_pip
from benchwarden.execution.environments.requirements import PACKAGING_FILES
from benchwarden.execution.environments.resolutions import Resolution
from benchwarden.execution.environments.venvs import on_path, packages_of, provide_venv, python_of
from benchwarden.execution.source import Source, checksums, digest
from benchwarden.execution.steps import StepFailed
from benchwarden.execution.worker.system import require_posix

_VERSION_FROM_GIT = re.compile(rb"scm|vcs|versioneer|versioning|\bgit(?!hub|lab)")


def provide_environment(
    declared: Declaration,
    installer: Installer,
    resolution: Resolution,
    toolchain: str,
    tests: Collection[Path],
) -> Environment:
    """`toolchain` is the key of the settings for a build. The folders `tests` are not installed."""
    kind = declared.kind
    if kind.needs_posix:
        require_posix("an `environment` of conda, pixi or a container")
    environment = _as_recorded(kind.provide, replace(installer, resolution=resolution.of_kind))
    if environment.container and not environment.python and (declared.calls or installer.python):
        raise PlatformError(
            "the image has no python3 on its PATH, which `python`, `install` and a test's "
            "requirements.txt need."
        )
    if environment.python and not (python := python_of(environment, installer)).fits(
        installer.python
    ):
        raise PlatformError(
            f"`python` asks for {installer.python}, and the environment has {python.version}. "
            "Remove `python`, since the environment chooses the version."
        )
    if declared.calls or (declared.needs_venv and not environment.python):
        packages = partial(provide_packages, with_pip(environment, installer), declared.calls)
        environment = _as_recorded(packages, replace(installer, resolution=resolution.of_pip))
    elif installer.python and not environment.python:
        path = python_of(environment, installer).path
        activation = environment.activation + on_path(Path(path).parent)
        environment = replace(environment, python=path, activation=activation)
    if not declared.projects:
        return environment
    installer = replace(installer, pins={})

    def install(venv: Environment) -> None:
        # A `build/` folder left in the tree, or an editable link to it, would mix two commits.
        root = installer.source.copy_to(venv.folders[-1] / "source")
        kind.install_projects(installer, venv, root)
        of_pip = declared.of_pip
        if of_pip.projects and can_be_cached(of_pip, installer.variables.downloads()):
            install_projects(of_pip, environment, installer, venv, root)
        elif of_pip.projects:
            run_pip(declared.calls, installer, venv, root)

    key = [_code_key(installer.source, declared.projects, tests), toolchain]
    return provide_venv(environment, installer, key, install)


def _as_recorded(provide: Callable[[Installer], Environment], installer: Installer) -> Environment:
    """A layer with as many of the versions that a replay asks for as can be had."""
    usual = provide(replace(installer, pins={}))
    if not (installer.pins and usual.folders) or (usual.image and len(usual.folders) == 1):
        return usual
    top = usual.folders[-1]
    versions: Mapping[str, str] = usual.packages
    if len(usual.folders) > 1 or not versions:
        found = packages_of(usual, installer).items()
        versions = {name: each.version for name, each in found if each.folder.is_relative_to(top)}
    pins = {name: to for name, to in installer.pins.items() if name in versions}
    while wrong := [name for name, to in pins.items() if to != versions[name]]:
        try:
            return provide(replace(installer, pins=pins))
        except StepFailed as failure:
            error = re.split(r"(?i)\berror\b|×", failure.step.log, maxsplit=1)[-1]
            named = set(re.findall(r"[\w.-]+", error.lower())).intersection(wrong) or wrong
            pins = {name: to for name, to in pins.items() if name not in named}
    return usual


def _code_key(source: Source, projects: list[Path], tests: Collection[Path]) -> object:
    """All that an installation of the projects depends on, which the tests are not part of."""
    projects = [Path(os.path.normpath(each)) for each in projects]
    left_out = {
        folder
        for folder in (*tests, *(source.root / name for name in SETTINGS_FILES))
        if not any(project.is_relative_to(folder) for project in projects)
        and not any((above / "__init__.py").exists() for above in folder.parents)
    }
    files = code_checksums(source)
    code = {
        file.relative_to(source.top).as_posix(): sha
        for file, sha in files.items()
        if left_out.isdisjoint((file, *file.parents))
    }
    outside = [p for p in projects if p.is_dir() and not any(f.is_relative_to(p) for f in files)]
    packaging = (project / name for project in projects for name in PACKAGING_FILES)
    asks_git = any(_VERSION_FROM_GIT.search(f.read_bytes()) for f in packaging if f.is_file())
    return digest([code, [checksums(source, p) for p in outside], asks_git and source.content])
