"""Prepares a test before its first command: its data, its environment and its build."""

import os
import shutil
import sys
from dataclasses import replace
from pathlib import Path

from benchwarden.errors import PlatformError
from benchwarden.execution.environments import installed_packages, provide_python
from benchwarden.pipeline.engine.build import Waiting, build
from benchwarden.pipeline.engine.workspace import Prepared, Workspace
from benchwarden.pipeline.runs.settings import Progress


def prepare(workspace: Workspace, progress: Progress) -> Waiting:
    """It runs once in each leg that has work to do, since caches may have been pruned meanwhile."""
    if workspace.env:
        return
    test, run = workspace.as_defined, workspace.run
    for name, place in workspace.data.items():
        if not place.exists():
            raise PlatformError(f"the data '{name}' is not at {place} on this machine.")
    workspace.work.mkdir(parents=True, exist_ok=True)
    if test.requirements or test.keys.install:
        progress.step(test.name, "preparing its environment")
    toolchain = workspace.key_of_build
    python = provide_python(
        test, run.source, run.cache, workspace.variables, workspace.steps, toolchain
    )
    if python.chosen:
        path = f"{python.path.parent}{os.pathsep}{{}}"
        workspace.variables = replace(workspace.variables, path=path, isolate=True)
    workspace.env = workspace.variables.resolve()
    if not shutil.which("python", path=workspace.env["PATH"]):
        # Debian and macOS have only `python3`. This goes last on PATH, so that it hides nothing.
        path = f"{{}}{os.pathsep}{Path(sys.executable).parent}"
        workspace.variables = replace(workspace.variables, path=path)
        workspace.env = workspace.variables.resolve()
    prepared = Prepared(root=run.source.root, python=str(python.path), version=python.version)
    workspace.use(prepared)
    yield from build(workspace, progress)
    packages = _packages(workspace, python.chosen)
    workspace.store(workspace.prepared.model_copy(update={"packages": packages}))


def _packages(workspace: Workspace, has_own_python: bool) -> dict[str, str]:
    """The installed packages of the Python that the test uses, if it uses one."""
    command, launcher = workspace.test.keys.command or "", workspace.variables.launcher
    has_scripts = any(script.path.suffix == ".py" for script in workspace.test.scripts)
    if has_own_python or has_scripts or "{python}" in command:
        return installed_packages(workspace.prepared.python, workspace.env, launcher)
    name = next((each for each in ("python3", "python") if each in command), None)
    return installed_packages(name, workspace.env, launcher) if name else {}
