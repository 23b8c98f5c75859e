"""Python environments from `requirements.txt` and `install`, cached by content."""

import json
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock

from benchwarden.definitions.definition import Definition
from benchwarden.errors import PlatformError
from benchwarden.execution.source import Source, digest, git
from benchwarden.execution.steps import Steps
from benchwarden.execution.variables import download_variables
from benchwarden.execution.worker import remove
from benchwarden.result.state import State
from benchwarden.tables.text import read_text

_READY = "packages.json"
_INCLUDE = re.compile(r"(?m)^\s*(?:-[rc]|--requirement|--constraint)[\s=]*([^\s:]+)(?:\s|$)")
_LOCAL_CODE = re.compile(
    r"(?m)^\s*(?:-e|--editable|[./]|[\w.-]+/|[^#\n]*(?:file:|\.whl|\.tar\.gz))"
)
_DESCRIBE = "import platform, sys; print(platform.python_version(), platform.machine(), sys.prefix)"


@dataclass(frozen=True)
class Python:
    """The interpreter behind `{python}` and a test's scripts."""

    path: Path
    version: str
    chosen: bool
    """The test asked for it, so it goes first on PATH."""
    packages: dict[str, str] = field(default_factory=dict)


def provide_python(
    test: Definition, source: Source, cache: Path, env: Mapping[str, str], steps: Steps
) -> Python:
    base, identity = _find_python(test.keys.python, env)
    version = identity.split()[0]
    if not (test.requirements or test.keys.install or test.keys.python):
        return Python(base, version, chosen=False)
    wanted = [read_text(file) for file in _requirement_files(test.requirements)]
    has_own_code = bool(test.keys.install) or any(map(_LOCAL_CODE.search, wanted))
    if not wanted and not has_own_code and not _is_version(test.keys.python):
        return Python(base, version, chosen=True)
    code = [source.content, source.checksums(test.folder)] if has_own_code else None
    folder = cache / digest([identity, wanted, test.keys.install, code])[:20]
    cache.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        # An installation that was cut short has no list of packages, and starts afresh.
        if not (folder / _READY).exists() or not (folder / "bin" / "python").exists():
            remove(folder)
            code_root = _copy_code(source, folder / "source") if has_own_code else source.root
            _install(test, base, folder, _Paths(source.root, code_root), env, steps)
    packages = json.loads((folder / _READY).read_text())
    return Python(folder / "bin" / "python", version, chosen=True, packages=packages)


def _find_python(wanted: str | None, env: Mapping[str, str]) -> tuple[Path, str]:
    """An interpreter of a version, name or path, and what tells it from others."""
    is_version = wanted is None or _is_version(wanted)
    series = ".".join((wanted or "").split(".")[:2])
    names = [sys.executable, f"python{series}", "python3"] if is_version else [str(wanted)]
    for name in names:
        if not (path := shutil.which(Path(name).expanduser(), path=env["PATH"])):
            continue
        ran = subprocess.run([path, "-c", _DESCRIBE], env=env, capture_output=True, text=True)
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


def _copy_code(source: Source, copy: Path) -> Path:
    """A `build/` folder left in the tree, or an editable link to it, would mix two commits."""
    copy.mkdir(parents=True)
    for file in source.files(source.root):
        target = copy / file.relative_to(source.root)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, target, follow_symlinks=False)
    if (source.root / ".git").exists():
        # For packages that take their version from git.
        git_folder = git(source.root, "rev-parse", "--absolute-git-dir")
        (copy / ".git").write_bytes(b"gitdir: " + git_folder)
    return copy


@dataclass(frozen=True)
class _Paths:
    root: Path
    copy: Path

    def moved(self, path: Path) -> Path:
        copied = self.copy / path.relative_to(self.root) if path.is_relative_to(self.root) else path
        return copied if copied.exists() else path


def _install(
    test: Definition, base: Path, folder: Path, paths: _Paths, env: Mapping[str, str], steps: Steps
) -> None:
    env = {**download_variables(), **isolated(env)}
    test_folder = paths.moved(test.folder)
    steps.run(
        "environment", [str(base), "-m", "venv", str(folder)], folder.parent, env, State.ERROR
    )
    pip = [str(folder / "bin" / "python"), "-m", "pip", "--disable-pip-version-check", "--no-input"]
    wanted = ["-r", str(paths.moved(test.requirements))] if test.requirements else []
    for package in test.keys.install or ():
        # A relative path means the project's root, whichever file it stands in.
        package = f"{{source}}/{package}" if package.startswith(".") else package
        wanted.append(
            package.replace("{source}", str(paths.copy)).replace("{test}", str(test_folder))
        )
    if wanted:
        steps.run("environment", [*pip, "install", *wanted], test_folder, env, State.BUILD_FAILED)
    listed = subprocess.check_output([*pip, "list", "--format=json"], env=env, cwd=folder)
    draft = folder / f"{_READY}.tmp"
    draft.write_text(json.dumps({each["name"]: each["version"] for each in json.loads(listed)}))
    draft.replace(folder / _READY)


def isolated(env: Mapping[str, str]) -> dict[str, str]:
    """Without the variables through which other code could be imported instead."""
    return {name: value for name, value in env.items() if name not in ("PYTHONPATH", "PYTHONHOME")}
