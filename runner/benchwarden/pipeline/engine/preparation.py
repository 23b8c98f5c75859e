"""Prepares a test before its first command: its data, its environment and its build."""

import os
import shutil
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from packaging.utils import canonicalize_name

import benchwarden.script
from benchwarden.definitions.catalog import list_tests
from benchwarden.definitions.environment import ImageKeys
from benchwarden.errors import PlatformError
from benchwarden.execution.environments.interpreters import Python
from benchwarden.execution.environments.kind import Environment, Installer
from benchwarden.execution.environments.packages import InstalledPackage, python_packages
from benchwarden.execution.environments.provider import provide_environment
from benchwarden.execution.environments.venvs import python_of
from benchwarden.execution.source import moved
from benchwarden.execution.steps import StepFailed
from benchwarden.execution.worker.container import DOCKER, PODMAN
from benchwarden.execution.worker.system import require_posix
from benchwarden.pipeline.engine.build import Waiting, build
from benchwarden.pipeline.engine.data import provide_data
from benchwarden.pipeline.engine.workspace import Prepared, Workspace
from benchwarden.pipeline.runs.settings import Progress
from benchwarden.words import listing

_NO_PYTHON = Python("python3", "", "", "", [])


def prepare(workspace: Workspace, progress: Progress) -> Waiting:
    """It runs once in each leg that has work to do, since caches may have been pruned meanwhile."""
    if workspace.env:
        return
    test, run = workspace.as_defined, workspace.run
    downloads = yield from provide_data(workspace, progress)
    workspace.work.mkdir(parents=True, exist_ok=True)
    if test.installs:
        progress.step(test.name, "preparing its environment")
    environment, python = _provide_environment(workspace)
    folders, image = list(environment.folders), environment.image
    workspace.use(
        Prepared(
            root=run.source.root,
            python=python.path,
            version=python.version,
            folders=folders,
            image=image,
            downloads=downloads,
            targets=workspace.prepared.targets,
        )
    )
    workspace.enter(environment)
    if not (environment.container or shutil.which("python", path=workspace.env["PATH"])):
        # Debian and macOS have only `python3`. This goes last on PATH, so that it hides nothing.
        path = f"{{}}{os.pathsep}{Path(sys.executable).parent}"
        workspace.variables = replace(workspace.variables, path=path)
        workspace.enter(environment)
    yield from build(workspace, progress)
    found = _python_packages(workspace)
    # Where conda installed a Python package, its version is the one that can be asked for again.
    of_conda = {canonicalize_name(name) for name in environment.packages}
    lower = environment.folders[:1]
    versions = {
        name: each.version
        for name, each in found.items()
        if each.version and not (name in of_conda and any(map(each.folder.is_relative_to, lower)))
    }
    update = {
        "packages": dict(sorted({**environment.packages, **versions}.items())),
        "own_packages": [
            name for name, each in found.items() if each.is_local and name not in of_conda
        ],
    }
    workspace.store(workspace.prepared.model_copy(update=update))


def image_of(workspace: Workspace) -> str:
    """The digest that the name of a ready image stands for in this run. It is empty if none."""
    if not isinstance(workspace.as_defined.keys.environment, ImageKeys):
        return ""
    # A failure comes again, and is reported, when the test is prepared.
    with suppress(PlatformError, StepFailed, OSError):
        return workspace.declaration.kind.provide(_installer(workspace)).image
    return "missing"


def _installer(workspace: Workspace) -> Installer:
    test, run = workspace.as_defined, workspace.run
    for_scripts = Path(benchwarden.script.__file__).parent
    code = (run.source.top, test.folder, for_scripts)
    return Installer(
        source=run.source,
        cache=run.cache,
        variables=run.variables(test),
        steps=workspace.steps,
        python=test.keys.python,
        shared_folders=(*code, run.cache.state, *run.data_in_place(test).values()),
        has_gpus=bool(test.keys.resources.gpus),
        is_for_nodes=not run.backend.uses_this_machine,
        pins=run.settings.recorded_packages,
        image=run.settings.recorded_image,
    )


def _provide_environment(workspace: Workspace) -> tuple[Environment, Python]:
    test, run = workspace.as_defined, workspace.run
    installer = _installer(workspace)
    if test.keys.model:
        require_posix("testing a model")
    workspace.variables = installer.variables
    others = list_tests(run.project).values() if workspace.declaration.projects else ()
    folders = [test.folder, *(moved(each, run.project.root, run.source.root) for each in others)]
    environment = provide_environment(
        workspace.declaration,
        installer,
        workspace.resolution,
        workspace.key_of_build,
        [each for each in folders if not (test.keys.under_test and each == test.folder)],
    )
    engine = environment.container and environment.container.engine
    if engine in (PODMAN, DOCKER) and (unseen := set(test.usage_columns) - {"wall_seconds"}):
        raise PlatformError(
            f"with {engine}, a test cannot judge {listing(sorted(unseen))}. "
            "Have the program print that number, or use Apptainer and an address with docker://."
        )
    if engine and not environment.python:
        return environment, _NO_PYTHON
    return environment, python_of(environment, installer)


def _python_packages(workspace: Workspace) -> dict[str, InstalledPackage]:
    """The installed packages of the Python that the test uses, if it uses one."""
    command, launcher = workspace.test.commands, workspace.variables.launcher
    has_scripts = any(script.path.suffix == ".py" for script in workspace.test.scripts)
    if workspace.environment.python or has_scripts or "{python}" in command:
        return python_packages(workspace.prepared.python, workspace.env, launcher)
    name = next((each for each in ("python3", "python") if each in command), None)
    return python_packages(name, workspace.env, launcher) if name else {}
