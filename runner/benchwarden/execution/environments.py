"""Python environments from `requirements.txt` and `install`, cached by content."""

import json
import os
import re
import shutil
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from benchwarden.definitions.definition import Definition
from benchwarden.errors import PlatformError
from benchwarden.execution.cache import Cache
from benchwarden.execution.pins import Versions, declarations, read_pins, versions_in, write_pins
from benchwarden.execution.pip_arguments import LISTS, pip_arguments
from benchwarden.execution.source import Source, checksum, checksums, digest, moved
from benchwarden.execution.steps import StepFailed, StepRunner
from benchwarden.execution.worker.launcher import Launcher
from benchwarden.execution.worker.variables import Variables, isolated
from benchwarden.result.state import State
from benchwarden.tables.text import read_text

_INCLUDE = re.compile(r"(?m)^\s*(?:-[rc]|--requirement|--constraint)[\s=]*([^\s:]+)(?:\s|$)")
_LOCAL_CODE = re.compile(
    r"(?m)^\s*(?:-e|--editable|[./]|[\w.-]+/|[^#\n]*(?:file:|\.whl|\.tar\.gz))"
)
_UNSATISFIED = re.compile(r"ResolutionImpossible|No matching distribution|--require-hashes")
_DESCRIBE = "import platform, sys; print(platform.python_version(), platform.machine(), sys.prefix)"
_PACKAGES = (
    "import json; from importlib.metadata import distributions as all_of; "
    "print(json.dumps({d.metadata['Name']: d.version for d in list(all_of())[::-1] if d.version}))"
)


@dataclass(frozen=True)
class Python:
    """The interpreter behind `{python}` and a test's scripts."""

    path: Path
    version: str
    chosen: bool
    """Whether the test asked for it, in which case it goes first on PATH."""


def provide_python(
    test: Definition,
    source: Source,
    cache: Cache,
    variables: Variables,
    steps: StepRunner,
    toolchain: str,
) -> Python:
    """Find or make the test's Python. `toolchain` is the cache key of its compiler settings."""
    env = variables.resolve()
    base, identity = find_python(test.keys.python, env, variables.launcher)
    version = identity.split()[0]
    if not (test.requirements or test.keys.install or test.keys.python):
        return Python(base, version, chosen=False)
    arguments = pip_arguments(test.keys.install or (), source.root, test.folder)
    wanted, has_own_code = _read_requirements(test, arguments)
    if not (wanted or arguments or _is_version(test.keys.python)):
        return Python(base, version, chosen=True)
    install_env = {**variables.downloads(), **isolated(env)}

    def make(folder: Path, pins: Versions) -> None:
        venv = [str(base), "-m", "venv", str(folder)]
        steps.run("environment", venv, folder.parent, install_env, State.ERROR)
        # A `build/` folder left in the tree, or an editable link to it, would mix two commits.
        root = source.copy_to(folder / "source") if has_own_code else source.root
        here = test.moved(moved(test.folder, source.root, root))
        for cwd, packages in _pip_calls(here, root, arguments):
            _install(folder, packages, pins, cwd, install_env, steps)

    def provide(pins: Versions, *more: object) -> Path:
        entry = cache.entry("environments", digest([*key, code, *more]))
        return entry.provide(lambda folder: make(folder, pins))

    # An environment links to its interpreter, so it needs that very one.
    key = [identity, str(base), os.path.realpath(base), wanted, test.keys.install]
    code = [source.content, checksums(source, test.folder), toolchain] if has_own_code else None
    if not has_own_code:
        return Python(provide({}) / "bin" / "python", version, chosen=True)
    first = cache.entry("pins", digest([*key, declarations(source)]))
    folder = provide(read_pins(first))
    installed = versions_in(folder)
    first.provide(lambda path: write_pins(path, installed))  # unless there are pins already
    pins = read_pins(first)
    if any(pins.get(name, its) != its for name, its in installed.items()):
        folder = provide(pins, pins)
    return Python(folder / "bin" / "python", version, chosen=True)


def installed_packages(python: str, env: Mapping[str, str], launcher: Launcher) -> dict[str, str]:
    """The package versions that an interpreter would import, or none if it fails."""
    try:
        listed = launcher.capture([python, "-c", _PACKAGES], env)
        return dict(sorted(json.loads(listed.stdout).items()))
    except (OSError, ValueError):
        return {}


def find_python(wanted: str | None, env: Mapping[str, str], launcher: Launcher) -> tuple[Path, str]:
    """Find an interpreter by version, name or path. Also return a text that identifies it."""
    is_version = wanted is None or _is_version(wanted)
    series = ".".join((wanted or "").split(".")[:2])
    names = [sys.executable, f"python{series}", "python3"] if is_version else [str(wanted)]
    for name in names:
        if not (path := shutil.which(Path(name).expanduser(), path=env["PATH"])):
            continue
        ran = launcher.capture([path, "-c", _DESCRIBE], env)
        identity = os.fsdecode(ran.stdout)
        version = identity.partition(" ")[0]
        fits = not (wanted and is_version) or f"{version}.".startswith(f"{wanted}.")
        if ran.returncode == 0 and fits:
            return Path(path).absolute(), identity
    raise PlatformError(
        f"the test asks for Python {wanted}, which is not on PATH. "
        "Install it, or load it in the platform's 'setup'."
    )


def _is_version(wanted: str | None) -> bool:
    return bool(re.fullmatch(r"\d+(\.\d+)*", wanted or ""))


def requirement_files(test: Definition, arguments: list[str]) -> list[Path]:
    """The test's own list of packages, those that pip's arguments name, and all they include."""
    named = (Path(word) for option, word in pairwise(arguments) if option in LISTS)
    return [file for each in (test.requirements, *named) for file in _with_includes(each)]


def _with_includes(file: Path | None, seen: frozenset[Path] = frozenset()) -> Iterator[Path]:
    if file and file.is_file() and file.resolve() not in seen:
        yield file
        for included in _INCLUDE.findall(read_text(file)):
            yield from _with_includes(file.parent / included, seen | {file.resolve()})


def _read_requirements(test: Definition, arguments: list[str]) -> tuple[list[str], bool]:
    """What the named files hold, and whether anything is installed from a local path."""
    texts = [read_text(file) for file in requirement_files(test, arguments)]
    others = [word for option, word in pairwise(["", *arguments]) if option not in LISTS]
    archives = (Path(word) for word in others if word.startswith("/"))
    is_local = any(map(_LOCAL_CODE.search, texts + others))
    return texts + [checksum(file) for file in archives if file.is_file()], is_local


def _pip_calls(test: Definition, root: Path, as_named: list[str]) -> list[tuple[Path, list[str]]]:
    """The working folder and arguments of each call. Paths in a file are relative to the folder."""
    in_copy = pip_arguments(test.keys.install or (), root, test.folder)
    # The copy lacks the files that git ignores.
    install = [
        named if named != word and Path(named).is_file() and not Path(word).exists() else word
        for word, named in zip(in_copy, as_named, strict=True)
    ]
    own = ["-r", str(test.requirements)] if test.requirements else []
    if not any(_LOCAL_CODE.search(read_text(each)) for each in _with_includes(test.requirements)):
        return [(root, own + install)] if own or install else []
    if any(word in LISTS for word in install):
        return [(test.folder, own), (root, install)]
    return [(test.folder, own + install)]


def _install(
    folder: Path,
    packages: list[str],
    pins: Versions,
    cwd: Path,
    env: Mapping[str, str],
    steps: StepRunner,
) -> None:
    pip = [str(folder / "bin" / "python"), "-m", "pip", "--disable-pip-version-check"]
    pinned = ["-c", str(write_pins(folder, pins))] if pins else []
    try:
        install = [*pip, "--no-input", "install", *pinned, *packages]
        steps.run("environment", install, cwd, env, State.BUILD_FAILED)
    except StepFailed as failure:
        # The commit needs other versions, or the index no longer has these.
        if not (pins and _UNSATISFIED.search(failure.step.log)):
            raise
        _install(folder, packages, {}, cwd, env, steps)
