"""The protocol of a kind of environment, and what a kind is given and gives back."""

import os
import platform
import shlex
import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path

from benchwarden.errors import PlatformError
from benchwarden.execution.cache import Cache
from benchwarden.execution.environments.requirements import PipCall
from benchwarden.execution.git import git
from benchwarden.execution.source import Snapshot, Source, checksum, digest
from benchwarden.execution.steps import StepRunner
from benchwarden.execution.worker.container import Container
from benchwarden.execution.worker.disk import remove
from benchwarden.execution.worker.system import bash
from benchwarden.execution.worker.variables import Variables, isolated, toolchain_variables
from benchwarden.result.state import State

ROOT = "benchwarden_root"
"""The shell variable that holds the root of the commit's code during an activation."""
_DOWNLOADS = "downloads"
_CACHES = (
    "PIP_CACHE_DIR",
    "UV_CACHE_DIR",
    "CONDA_PKGS_DIRS",
    "PIXI_CACHE_DIR",
    "APPTAINER_CACHEDIR",
)


@dataclass(frozen=True)
class Environment:
    """An installed environment. The empty one is the machine's own."""

    python: str | None = None
    """The interpreter's path, which need exist only inside the container."""
    container: Container | None = None
    activation: str = ""
    """Lines of bash that set its variables. Each machine runs them once, inside the container."""
    folders: tuple[Path, ...] = ()
    """The cache entries that it is made of, the lowest first."""
    packages: Mapping[str, str] = field(default_factory=dict)
    """The versions of packages that Python does not list, such as conda's."""
    image: str = ""
    """The digest of its image."""

    @property
    def key(self) -> list[object]:
        """What a cache entry that is built on it depends on."""
        return [self.python, self.image, *map(str, self.folders)]

    def around(self, variables: Variables, root: Path) -> Variables:
        """The variables of commands that run inside it, on the code at `root`."""
        lines = self.activation and f"{ROOT}={shlex.quote(str(root))}\n{self.activation}"
        return replace(variables.entering(self.container).allowing(self.folders), activation=lines)


@dataclass(frozen=True)
class Installer:
    """Runs the tools that make an environment, and caches what they make."""

    source: Source
    cache: Cache
    variables: Variables
    steps: StepRunner
    python: str | None = None
    """The version, name or path of the Python that was asked for."""
    shared_folders: tuple[Path, ...] = ()
    """The folders that commands must see inside a container: the code, the state and the data."""
    has_gpus: bool = False
    is_for_nodes: bool = False
    """Whether the samples run on other machines."""
    resolution: str = ""
    """Environments with another value choose the versions of unpinned packages anew."""
    pins: Mapping[str, str] = field(default_factory=dict)
    """The versions that a replay asks for."""
    image: str = ""
    """The digest that a replay asks for."""

    def tool(self, names: Sequence[str], how_to_get: str) -> str:
        """The path of the first of these programs that the machine has."""
        env = self.variables.resolve()
        for name in names:
            if path := self.variables.launcher.which(name, env):
                return path
        raise PlatformError(
            f"the environment needs {names[0]}, which is not on PATH. {how_to_get}, "
            "or load it in the platform's 'setup'."
        )

    @property
    def toolchain(self) -> dict[str, str]:
        """The platform's settings for compiling packages. They are the same for all commits."""
        return toolchain_variables(replace(self.variables, own={}).resolve())

    def place_in(self, entry: Path, file: Path) -> Path:
        """Where `copy_source` puts a file."""
        top = self.source.top
        return (
            entry
            / "source"
            / (file.relative_to(top) if file.is_relative_to(top) else f"_/{file.name}")
        )

    def copy_source(self, entry: Path, files: Sequence[Path]) -> Path:
        """Copy the code, since tools write beside their files. Returns the first file's copy."""
        self.source.copy_to(entry / "source")
        # git may ignore them, and a replay's test lies outside the code.
        for file in files:
            (copy := self.place_in(entry, file)).parent.mkdir(parents=True, exist_ok=True)
            if file.is_file() and not os.path.lexists(copy):
                shutil.copy(file, copy, follow_symlinks=False)
        return self.place_in(entry, files[0])

    def provide(self, key: object, make: Callable[[Path], object]) -> Path:
        """The cache entry for a key. If there is none yet, `make` fills an empty folder."""
        whole = [key, platform.machine(), self.resolution, dict(self.pins)]
        # One that was made outside may link to what the sandbox hides.
        whole += ["sandbox"] if self.variables.launcher.sandbox else []
        return self.cache.entry("environments", digest(whole)).provide(partial(_fill, make))

    def provide_for_run(self, key: object, make: Callable[[Path], object]) -> Path:
        """A folder that `make` fills once in each run."""
        place = self.cache.run_folder / "resolutions" / digest(key)[:24]
        return self.cache.own_entry(place).provide(partial(_fill, make))

    def run(
        self,
        arguments: Sequence[str | Path],
        entry: Path,
        cwd: Path | None = None,
        inside: Environment | None = None,
        variables: Mapping[str, str] | None = None,
        output: Path | None = None,
        state: State = State.BUILD_FAILED,
    ) -> None:
        """Run one step of an installation. It writes only to `entry` and to download caches."""
        inside = inside or Environment()
        entered = inside.around(self.variables.allowing([entry]), self.source.root)
        env = self.variables.downloads() | entered.resolve()
        env = isolated(env) | self._download_caches(entry) | dict(variables or {})
        redirect = (
            ["sh" if entered.launcher.container else bash(env), "-c", 'exec "$@" > "$0"', output]
            if output
            else []
        )
        command = list(map(str, [*redirect, *arguments]))
        self.steps.run(
            *("environment", command, cwd or entry, env, state),
            readable=inside.folders,
            writable=[entry],
            installs=True,
            container=entered.launcher.container,
        )

    def _download_caches(self, entry: Path) -> dict[str, str]:
        """A stranger's environment has its own, so that no other installs what it leaves there."""
        if self.variables.trusted and not self.variables.launcher.sandbox:
            return {}
        folder = entry / _DOWNLOADS
        caches = {name: str(folder / name.lower()) for name in _CACHES}
        return caches | {"UV_PYTHON_INSTALL_DIR": str(entry / "python"), "APPTAINER_TMPDIR": ""}


def _fill(make: Callable[[Path], object], folder: Path) -> None:
    folder.mkdir()
    make(folder)
    remove(folder / _DOWNLOADS)


@cache
def code_checksums(source: Source) -> dict[Path, str]:
    files = source.files(source.top)
    if isinstance(source, Snapshot):  # its list lacks hidden folders
        files = [path for path in source.top.rglob("*") if path.is_symlink() or path.is_file()]
    skipped = {".git", "__pycache__"}
    return {f: checksum(f) for f in files if skipped.isdisjoint(f.relative_to(source.top).parts)}


def is_shared(lock: Path) -> bool:
    """Whether a lock file counts. One that git ignores does not, since no other commit has it."""
    return lock.is_file() and not git(lock.parent, "check-ignore", lock.name)


class EnvironmentKind(ABC):
    """One kind of environment, as one commit declares it. Making one reads files and runs none."""

    files: Sequence[Path] = ()
    """The files that declare it, with its lock file and those that they include."""
    dependencies: frozenset[str] = frozenset()
    """What they declare, without comments, order, the project's version or other settings."""
    is_locked = False
    """Whether every version is fixed, so that it is never resolved anew."""
    for_pip: Sequence[PipCall] = ()
    """What pip installs on top of it."""
    projects: Sequence[Path] = ()
    """The folders of the repository that `install_projects` installs."""
    copied: Sequence[Path] = ()
    """The files and folders that go into it as they are."""
    may_hold_code = False
    """Whether it can lead to the repository's code by other ways than `projects`."""
    needs_posix = False

    def contents(self, source: Source) -> frozenset[str]:
        """All that it is made from. Sides that differ in this are resolved together."""
        return self.dependencies

    @abstractmethod
    def provide(self, installer: Installer) -> Environment:
        """Install the dependencies, but none of the repository's own code."""

    def install_projects(self, installer: Installer, into: Environment, root: Path) -> None:  # noqa: B027
        """Install the repository's own code from its copy at `root`."""
