"""Installs the repository's projects with cached build requirements.

Left to itself, pip installs those anew for each build, which is most of the time after an edit.
"""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from benchwarden.execution.environments.kind import Environment, Installer
from benchwarden.execution.environments.pip import PIP
from benchwarden.execution.environments.requirements import Requirements, read_toml, value_at
from benchwarden.execution.environments.venvs import on_path
from benchwarden.execution.source import moved

# A backend may need more than pyproject.toml lists, as hatchling does for an editable project.
_ASK_BACKEND = """
import importlib, os, sys
answer, kind, backend = sys.argv[1:]
sys.path[:] = filter(None, sys.path)
module, _, inner = backend.partition(":")
hooks = importlib.import_module(module)
for name in filter(None, inner.split(".")):
    hooks = getattr(hooks, name)
needs = getattr(hooks, "get_requires_for_build_" + kind, list)()
with open(answer, "w", encoding="utf-8") as file:
    print(*needs, sep=os.linesep, file=file)
"""
_OPTION = re.compile(r"-(?!c |e$|-editable$)")
_NAMES_A_PLACE = re.compile(r"[@/]|\bpath\b")


def can_be_cached(wanted: Requirements, env: Mapping[str, str]) -> bool:
    """Whether the lower layer surely has all else, and no option of pip's bears on the build."""
    options = [each for each in wanted.dependencies if _OPTION.match(each)]
    options += [name for name in env if "BUILD_ISOLATION" in name]
    return not options and all(map(_is_plain, wanted.projects))


def _is_plain(project: Path) -> bool:
    """A dependency on another folder would be missing from the lower layer, as code is."""
    content = read_toml(project / "pyproject.toml")
    system, about = content.get("build-system"), content.get("project")
    lists = [value_at(about, key) for key in ("dependencies", "optional-dependencies")]
    lists += [value_at(system, "requires"), value_at(content, "tool", "poetry", "dependencies")]
    is_static = about and "dependencies" not in str(value_at(about, "dynamic"))
    match system:
        case {"requires": [_, *_], "build-backend": str(), **rest} if "backend-path" not in rest:
            return bool(is_static) and not _NAMES_A_PLACE.search(str(lists))
    return False


def install_projects(
    wanted: Requirements, lower: Environment, installer: Installer, venv: Environment, copy: Path
) -> None:
    """Install into `venv`, which lies on `lower`, from the repository's copy at `copy`."""
    for project in wanted.projects:
        place = moved(project, installer.source.root, copy)
        # The copy lacks a project that git ignores.
        place = place if (place / "pyproject.toml").exists() else project
        _install(place, project in wanted.editable, lower, installer, venv)


def _install(
    project: Path, is_editable: bool, lower: Environment, installer: Installer, venv: Environment
) -> None:
    system, entry = read_toml(project / "pyproject.toml")["build-system"], venv.folders[-1]
    tools = [_provide("\n".join(map(str, system["requires"])), lower, installer)]

    def run(*arguments: str | Path) -> None:
        activation = venv.activation + "".join(on_path(each / "bin") for each in tools[::-1])
        inside = replace(venv, activation=activation, folders=(*tools, *venv.folders))
        first = {"PYTHONPATH": os.pathsep.join(map(str, tools))}
        installer.run([str(venv.python), *arguments], entry, project, inside, first)

    answer, kind = entry / "build-requirements.txt", "editable" if is_editable else "wheel"
    run("-c", _ASK_BACKEND, answer, kind, system["build-backend"])
    if more := answer.read_text(encoding="utf-8", errors="replace").strip():
        tools.append(_provide(more, lower, installer))
    run(*PIP, "install", "--no-build-isolation", "--no-deps", *["-e"] * is_editable, project)


def _provide(requirements: str, lower: Environment, installer: Installer) -> Path:
    def make(folder: Path) -> None:
        (listed := folder / "requirements.txt").write_text(requirements, encoding="utf-8")
        install = [str(lower.python), *PIP, "install", "--no-user", "-r", str(listed)]
        installer.run([*install, f"--target={folder}/packages"], folder, inside=lower)

    key = ["to build", lower.key, requirements, installer.toolchain]
    return installer.provide(key, make) / "packages"
