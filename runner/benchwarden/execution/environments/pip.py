"""`requirements.txt`, and pip's part in the other kinds of environment."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

from benchwarden.execution.environments.kind import Environment, EnvironmentKind, Installer
from benchwarden.execution.environments.requirements import (
    PipCall,
    Requirements,
    flattened,
    read_toml,
    value_at,
)
from benchwarden.execution.environments.venvs import packages_of, provide_venv
from benchwarden.execution.programs import is_full_path
from benchwarden.execution.source import moved
from benchwarden.execution.worker.disk import remove

PIP = ("-m", "pip", "--disable-pip-version-check", "--no-input")


class RequirementsFile(EnvironmentKind):
    def __init__(self, file: Path, root: Path):
        self.for_pip = [PipCall(root, ["-r", str(file)])]
        listed = Requirements(self.for_pip, root)
        self.files, self.dependencies = listed.files, frozenset(listed.dependencies)

    def provide(self, installer: Installer) -> Environment:
        return Environment()


class PipProject(EnvironmentKind):
    """A `pyproject.toml` that neither uv nor pixi manages."""

    def __init__(self, file: Path):
        self.files, self.for_pip = [file], [PipCall(file.parent, [str(file.parent)])]
        self.dependencies = frozenset(main_dependencies(file))

    def provide(self, installer: Installer) -> Environment:
        return Environment()


def main_dependencies(pyproject: Path) -> set[str]:
    """What a project needs without its extras."""
    content = read_toml(pyproject)
    places = (("project", "dependencies"), ("tool", "poetry", "dependencies"))
    return {text for keys in places for text in flattened(".".join(keys), value_at(content, *keys))}


def merged(calls: Sequence[PipCall], root: Path) -> list[PipCall]:
    """One call if their relative paths allow it, so that pip resolves them together."""

    def meaning(call: PipCall, folder: Path) -> object:
        found = Requirements([PipCall(folder, call.arguments)], root)
        return found.projects, found.dependencies

    for folder in dict.fromkeys(call.folder for call in calls):
        if all(meaning(call, folder) == meaning(call, call.folder) for call in calls):
            return [PipCall(folder, [word for call in calls for word in call.arguments])]
    return list(calls)


def with_pip(lower: Environment, installer: Installer) -> Environment:
    """pip has a layer of its own, since it has more files than many an environment."""
    if "pip" in packages_of(lower, installer):
        return lower
    return provide_venv(lower, replace(installer, pins={}), "pip", lambda _: None, with_pip=True)


def provide_packages(
    lower: Environment, calls: Sequence[PipCall], installer: Installer
) -> Environment:
    """A virtual environment with all that the calls install, except for folders of code."""
    source = installer.source
    wanted = Requirements(calls, source.root)

    def install(venv: Environment) -> None:
        folder = venv.folders[-1]
        # Only building a project tells for sure what it depends on.
        root = source.copy_to(folder / "source") if wanted.projects else source.root
        run_pip(calls, installer, venv, root)
        if wanted.projects:
            found = packages_of(venv, installer).items()
            if own := [n for n, p in found if p.is_local and p.folder.is_relative_to(folder)]:
                uninstall = [str(venv.python), *PIP, "uninstall", "--yes", *own]
                installer.run(uninstall, folder, inside=venv)
            remove(folder / "source")

    key = [sorted(wanted.dependencies), installer.toolchain]
    return provide_venv(lower, installer, key, install)


def run_pip(calls: Sequence[PipCall], installer: Installer, venv: Environment, copy: Path) -> None:
    """Install into `venv`, from the repository's copy at `copy`."""
    folder, root = venv.folders[-1], installer.source.root
    install = [str(venv.python), *PIP, "install"]
    if installer.pins:
        lines = "".join(f"{name}=={version}\n" for name, version in installer.pins.items())
        (folder / "pins.txt").write_text(lines, encoding="utf-8")
        install += ["-c", str(folder / "pins.txt")]
    for call in merged(calls, root):
        arguments = [_in_copy(word, root, copy) for word in call.arguments]
        installer.run(install + arguments, folder, moved(call.folder, root, copy), venv)


def _in_copy(word: str, root: Path, copy: Path) -> str:
    old, new = (quote(str(each)) if "file:" in word else str(each) for each in (root, copy))
    there = word.replace(old, new, 1)
    # The copy lacks the files that git ignores.
    is_missing = is_full_path(word) and not Path(there.partition("[")[0]).exists()
    return word if is_missing and Path(word.partition("[")[0]).exists() else there
