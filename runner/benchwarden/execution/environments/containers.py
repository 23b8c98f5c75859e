"""An Apptainer definition, and a ready image."""

import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from glob import glob
from pathlib import Path

from benchwarden.errors import PlatformError
from benchwarden.execution.environments.kind import (
    Environment,
    EnvironmentKind,
    Installer,
    code_checksums,
)
from benchwarden.execution.source import Source, checksum, digest
from benchwarden.execution.steps import StepFailed
from benchwarden.execution.worker.container import APPTAINER, DOCKER, PODMAN, Container
from benchwarden.execution.worker.disk import remove
from benchwarden.execution.worker.manifest import Manifest
from benchwarden.result.state import State
from benchwarden.result.store import write_whole

_HOW_TO_GET = "Install it from conda-forge, or as its manual says (apptainer.org)"
_IMAGE, _DIGEST, _KEY = "image.sif", "digest.txt", "key.txt"
_REGISTRY = "docker://"
_SCHEME = re.compile(r"\w+://|(docker|oci)-(archive|daemon):|oci:")
_SHA256 = re.compile(r"(sha256:)?[0-9a-f]{12,64}")
_SECTION = re.compile(r"(?im)^[ \t]*(%\w+|bootstrap:)(.*)")
_LOCAL_IMAGE = re.compile(r"(?i)\s*(localimage|(docker|oci)-archive|oci)\s*")
_PYTHON = "BENCHWARDEN_IMAGE_PYTHON"
# Apptainer shows the home folder, whose packages would come before the image's.
_ACTIVATION = f"""
export PYTHONNOUSERSITE=1 R_LIBS_USER="${{R_LIBS_USER:-/nonexistent}}"
export {_PYTHON}="$(command -v python3 || command -v python)"
"""


class ApptainerDefinition(EnvironmentKind):
    needs_posix = True

    def __init__(self, file: Path, root: Path):
        self._file, self.files = file, [file]
        self._text = text = text_of(file)
        lines = [line.strip() for line in text.splitlines() if line.strip()[:1] not in "#"]
        self.dependencies = frozenset([*lines, digest(lines)] if lines else [])
        named = list(_files_named(text))
        # A relative path starts wherever its author calls Apptainer.
        is_beside = all(_matches(each, file.parent, root) for each in named)
        self._folder = folder = file.parent if is_beside else root
        self.copied = sorted({path for each in named for path in _matches(each, folder, root)})
        # %setup runs on this machine, and a path may come from the definition's arguments.
        if re.search(r"(?im)^\s*%setup\b", text) or any(re.search("[{$]", e) for e in named):
            self.copied.append(root)
        self.may_hold_code = any(each.is_relative_to(root) for each in self.copied)

    def contents(self, source: Source) -> frozenset[str]:
        """The whole text counts, since a line that starts with # may go into a file."""
        items, files = {digest(self._text)}, code_checksums(source)
        for place in (places := list(self.copied)):
            inside = [file for file in files if file.is_relative_to(place)]
            items |= {f"{file.relative_to(source.top)} {files[file]}" for file in inside}
            if not inside:
                items |= set(map(_stamp, [place, *map(Path, glob(str(place)))]))  # noqa: PTH207
            # Apptainer follows links to folders.
            places += {each.resolve() for each in inside if each.is_dir()}.difference(places)
        return frozenset(items)

    def provide(self, installer: Installer) -> Environment:
        if recorded := _recorded(installer):
            return recorded
        top = installer.source.top

        def make(folder: Path) -> None:
            apptainer = installer.tool([APPTAINER], _HOW_TO_GET)
            own = (each for each in self.copied if each.is_relative_to(top) and each.is_file())
            copy = installer.copy_source(folder, [self._file, *own])
            is_inside = self._folder.is_relative_to(top)
            cwd = installer.place_in(folder, self._folder) if is_inside else self._folder
            installer.run(
                [apptainer, "build", *_as_user(installer), folder / _IMAGE, copy], folder, cwd
            )
            remove(folder / "source")
            _note_digest(folder)

        return _in_file(installer.provide(sorted(self.contents(installer.source)), make), installer)


class Image(EnvironmentKind):
    """A name is looked up once in a run, so that both sides and all legs have the same image."""

    needs_posix = True
    is_locked = True

    def __init__(self, name: str):
        self._name, self.dependencies = name, frozenset([name])
        self._path = Path(os.path.expanduser(name)) if name[0] in "/~" else None  # noqa: PTH111
        self.copied = [self._path] if self._path else []

    def provide(self, installer: Installer) -> Environment:
        name = self._name.removeprefix(_REGISTRY)
        engines, how_to_get = [PODMAN, DOCKER, APPTAINER], "Install it, Docker or Apptainer"
        if name != self._name:
            engines, how_to_get = [APPTAINER, PODMAN, DOCKER], _HOW_TO_GET
        # Nodes do not have the images of the others, and a sandbox cannot hold their daemons.
        if installer.is_for_nodes or installer.variables.launcher.sandbox:
            engines = [APPTAINER]
            how_to_get = f"Cluster jobs and sandboxes can use no other engine. {_HOW_TO_GET}"
        elif self._path or _SCHEME.match(name):
            engines, how_to_get = [APPTAINER], _HOW_TO_GET
        program, cache = installer.tool(engines, how_to_get), installer.cache
        if (engine := Path(program).name) == APPTAINER:
            return _recorded(installer) or self._of_apptainer(program, installer)

        def look_up(folder: Path) -> None:
            inspect = [program, "image", "inspect", "--format={{.Id}}"]
            for each in [*filter(_SHA256.fullmatch, [installer.image]), name]:
                with suppress(StepFailed):
                    installer.run([*inspect, each], folder, output=folder / _DIGEST)
                    return
            cache.checks.say(f"pulling {name}")
            installer.run([program, "pull", name], folder, state=State.ERROR)
            installer.run([*inspect, name], folder, output=folder / _DIGEST, state=State.ERROR)

        found = installer.provide_for_run([engine, name, cache.side], look_up) / _DIGEST
        image = "sha256:" + found.read_text(encoding="ascii").strip().removeprefix("sha256:")
        return _entered(Container(engine, image), Environment(image=image), installer)

    def _of_apptainer(self, apptainer: str, installer: Installer) -> Environment:
        """The image is copied into the cache, since its source may change under a run."""
        installer, path = replace(installer, resolution="", pins={}), self._path

        def copy(folder: Path) -> None:
            command: list[str | Path] = ["cp", "--reflink=auto", str(path), folder / _IMAGE]
            if Path(str(path)).is_dir():
                command = [apptainer, "build", *_as_user(installer), folder / _IMAGE, str(path)]
            installer.run(command, folder, state=State.ERROR)
            _note_digest(folder)

        def look_up(folder: Path) -> None:
            if path and not path.exists():
                raise PlatformError(f"there is no image {self._name} on this machine.")
            if path:
                installer.provide(key := _stamp(path), copy)
            else:
                key = self._pull(apptainer, folder, installer)
            write_whole(folder / _KEY, key)

        def lost(_: Path) -> None:
            raise PlatformError(f"this run's copy of {self._name} is gone. Start a new run.")

        note = installer.provide_for_run([self._name, installer.cache.side], look_up) / _KEY
        return _in_file(installer.provide(note.read_text(encoding="ascii"), lost), installer)

    def _pull(self, apptainer: str, scratch: Path, installer: Installer) -> str:
        """Returns the digest. Apptainer's own cache answers if the name has not moved."""
        name = self._name if _SCHEME.match(self._name) else _REGISTRY + self._name
        installer.cache.checks.say(f"pulling {name}")
        installer.run([apptainer, "pull", scratch / _IMAGE, name], scratch, state=State.ERROR)
        found = _note_digest(scratch)
        installer.provide(
            found, lambda to: [(scratch / n).rename(to / n) for n in (_IMAGE, _DIGEST)]
        )
        remove(scratch / _IMAGE)
        return found


def text_of(file: Path) -> str:
    return file.read_text(encoding="utf-8", errors="replace") if file.is_file() else ""


def _files_named(definition: str) -> Iterator[str]:
    """The paths and patterns on this machine that a definition copies, or starts from."""
    parts = _SECTION.split(definition)[1:]
    for heading, rest, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        if heading.lower() == "bootstrap:" and _LOCAL_IMAGE.fullmatch(rest):
            yield from re.findall(r"(?im)^\s*from:\s*([^\n#]*[^\s#])", body)
        elif heading.lower() in ("%files", "%appfiles") and rest.split()[:1] != ["from"]:
            for line in body.splitlines():
                with suppress(ValueError):  # Apptainer says what is wrong
                    yield from shlex.split(line, comments=True)[:1]


def _matches(pattern: str, folder: Path, root: Path) -> list[Path]:
    """A pattern outside the project stays as it is, since a stranger may not look there."""
    if not (path := Path(os.path.normpath(folder / pattern))).is_relative_to(root):
        return [path]
    return [root / each for each in glob(str(path.relative_to(root)), root_dir=root)]  # noqa: PTH207


def _stamp(place: Path) -> str:
    """It stands for a file or folder that is not part of the code, and may be too large to read."""
    if place.is_dir():
        return digest([str(place), sorted(Manifest.of(place).items.items())])
    with suppress(OSError):
        found = place.stat()
        return digest([str(place), found.st_size, found.st_mtime_ns, found.st_ctime_ns])
    return digest(str(place))


def _as_user(installer: Installer) -> list[str]:
    """A sandbox has one user, and no program that could map more."""
    return ["--userns", "--ignore-subuid"] if installer.variables.launcher.sandbox else []


def _note_digest(folder: Path) -> str:
    write_whole(folder / _DIGEST, found := f"sha256:{checksum(folder / _IMAGE)}")
    return found


def _recorded(installer: Installer) -> Environment | None:
    """The image that a replay asks for, if the cache still has it."""
    cache, wanted = installer.cache, installer.image.removeprefix("sha256:")
    for note in cache.state.glob(f"environments/*/{_DIGEST}") if wanted else ():
        if text_of(note).removeprefix("sha256:").startswith(wanted):
            entry = cache.entry("environments", note.parent.name)
            if entry.path == note.parent and entry.is_ready and not entry.damage():
                return _in_file(entry.path, installer)
    return None


def _in_file(entry: Path, installer: Installer) -> Environment:
    stored = Environment(folders=(entry,), image=(entry / _DIGEST).read_text(encoding="ascii"))
    return _entered(Container(APPTAINER, str(entry / _IMAGE)), stored, installer)


def _entered(container: Container, stored: Environment, installer: Installer) -> Environment:
    container = replace(container.mounting(installer.shared_folders), has_gpus=installer.has_gpus)
    environment = replace(stored, container=container, activation=_ACTIVATION)
    env = environment.around(installer.variables, installer.source.root).resolve()
    return replace(environment, python=env[_PYTHON] or None)
