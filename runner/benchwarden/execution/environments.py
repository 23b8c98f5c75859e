"""Python environments from `requirements.txt` and `install`, cached by content."""

import json
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from benchwarden.definitions.definition import Definition
from benchwarden.errors import PlatformError
from benchwarden.execution.cache import Cache
from benchwarden.execution.source import Source, checksums, digest, moved
from benchwarden.execution.steps import Steps
from benchwarden.execution.variables import Variables, isolated
from benchwarden.result.state import State
from benchwarden.tables.text import read_text

_INCLUDE = re.compile(r"(?m)^\s*(?:-[rc]|--requirement|--constraint)[\s=]*([^\s:]+)(?:\s|$)")
_LOCAL_CODE = re.compile(
    r"(?m)^\s*(?:-e|--editable|[./]|[\w.-]+/|[^#\n]*(?:file:|\.whl|\.tar\.gz))"
)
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
    """The test asked for it, so it goes first on PATH."""


def provide_python(
    test: Definition,
    source: Source,
    cache: Cache,
    variables: Variables,
    steps: Steps,
    toolchain: str,
) -> Python:
    """`toolchain` is the key of what else decides how the project's own code is compiled."""
    env = variables.resolve()
    base, identity = _find_python(test.keys.python, env)
    version = identity.split()[0]
    if not (test.requirements or test.keys.install or test.keys.python):
        return Python(base, version, chosen=False)
    wanted = [read_text(file) for file in _requirement_files(test.requirements)]
    has_own_code = bool(test.keys.install) or any(map(_LOCAL_CODE.search, wanted))
    if not wanted and not has_own_code and not _is_version(test.keys.python):
        return Python(base, version, chosen=True)

    def make(folder: Path) -> None:
        install_env = {**variables.downloads(), **isolated(env)}
        venv = [str(base), "-m", "venv", str(folder)]
        steps.run("environment", venv, folder.parent, install_env, State.ERROR)
        # A `build/` folder left in the tree, or an editable link to it, would mix two commits.
        root = source.copy_to(folder / "source") if has_own_code else source.root
        here = test.moved(moved(test.folder, source.root, root))
        if packages := _wanted_packages(here, root):
            pip = [str(folder / "bin" / "python"), "-m", "pip", "--disable-pip-version-check"]
            install = [*pip, "--no-input", "install", *packages]
            steps.run("environment", install, here.folder, install_env, State.BUILD_FAILED)

    code = [source.content, checksums(source, test.folder), toolchain] if has_own_code else None
    entry = cache.entry("environments", digest([identity, wanted, test.keys.install, code]))
    return Python(entry.provide(make) / "bin" / "python", version, chosen=True)


def installed_packages(python: str, env: Mapping[str, str]) -> dict[str, str]:
    """The versions that an interpreter would import; none if it cannot say."""
    try:
        listed = subprocess.run([python, "-c", _PACKAGES], env=env, cwd="/", capture_output=True)
        return dict(sorted(json.loads(listed.stdout).items()))
    except (OSError, ValueError):
        return {}


def _find_python(wanted: str | None, env: Mapping[str, str]) -> tuple[Path, str]:
    """An interpreter of a version, name or path, and what tells it from others."""
    is_version = wanted is None or _is_version(wanted)
    series = ".".join((wanted or "").split(".")[:2])
    names = [sys.executable, f"python{series}", "python3"] if is_version else [str(wanted)]
    for name in names:
        if not (path := shutil.which(Path(name).expanduser(), path=env["PATH"])):
            continue
        ran = subprocess.run(
            [path, "-c", _DESCRIBE], env=env, cwd="/", capture_output=True, text=True
        )
        version = ran.stdout.partition(" ")[0]
        fits = not (wanted and is_version) or f"{version}.".startswith(f"{wanted}.")
        if ran.returncode == 0 and fits:
            return Path(path).absolute(), ran.stdout
    raise PlatformError(
        f"the test asks for Python {wanted}, which is not on PATH. "
        "Install it, or load it in the platform's 'setup'."
    )


def _is_version(wanted: str | None) -> bool:
    return bool(re.fullmatch(r"\d+(\.\d+)*", wanted or ""))


def _requirement_files(file: Path | None, seen: frozenset[Path] = frozenset()) -> Iterator[Path]:
    if file and file.is_file() and file.resolve() not in seen:
        yield file
        for included in _INCLUDE.findall(read_text(file)):
            yield from _requirement_files(file.parent / included, seen | {file.resolve()})


def _wanted_packages(test: Definition, root: Path) -> list[str]:
    wanted = ["-r", str(test.requirements)] if test.requirements else []
    for package in test.keys.install or ():
        # A relative path means the project's root, whichever file it stands in.
        package = f"{{source}}/{package}" if package.startswith(".") else package
        wanted.append(package.replace("{source}", str(root)).replace("{test}", str(test.folder)))
    return wanted
