"""Where the repository's Python packages are imported from, as the sample's interpreter says."""

import ast
import filecmp
import json
import os
import re
import shutil
import subprocess
import sys
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from benchwarden.execution.programs import is_full_path
from benchwarden.pipeline.comparison.fairness.named_files import (
    NamedFiles,
    launched_script,
    python_tree,
    start_of,
    text_of,
)
from benchwarden.pipeline.engine.workspace import Workspace

# Finding a top-level module runs none of its code.
_PROBE = """
import importlib.util, json, sys
del sys.path[:sys.path[:1] == [""]]
first, names = json.loads(sys.argv[1])
sys.path[:0] = first
specs = filter(None, map(importlib.util.find_spec, names))
print(json.dumps({s.name: list(s.submodule_search_locations or [s.origin])[0] for s in specs}))
"""
_PYTHON = re.compile(r"\{python\}|(.*/)?python[\d.]*(exe)?")
_IMPORT = re.compile(r"(?:\s-m\s*|\b(?:import|from)\s+)([A-Za-z_][\w.]*)")
_PYTHONPATH = re.compile(r"""\bPYTHONPATH=((?:"[^"]*"|'[^']*'|[^\s;&|])*)""")
_CD = re.compile(r"""\bcd\s+["']?([^\s;&|"']+)""")
# After these, only running the sample would tell what it imports.
_CHOOSES_ITSELF = re.compile(
    r"sys\.path(\.insert|\s*=|\[)|\b(uv|poetry|pixi|pdm|hatch) run\b|\bpip3? install\b"
    r"|(\{source\}|\{work\}|\)|(?<![\w/])\.?venv)\S*/(bin|Scripts)/activate|\bPATH=\S*(\{source|\{work|\$\()"
    r"|\b(docker|podman|apptainer|singularity) (run|exec)\b"
)
_CODE_FOLDERS = ("", "src", "lib", "python")
_NOT_THE_LIBRARY = {"test", "tests", "doc", "docs", "examples", "benchmarks"}
_SECONDS_TO_ANSWER = 60


class _Start(NamedTuple):
    """One way in which the test starts Python."""

    python: str
    first: tuple[Path, ...]
    """The folders that come before the interpreter's own."""
    modules: frozenset[str]
    is_measure: bool = False


def outside_import(named: NamedFiles, changed: Collection[Path]) -> str:
    """Describe an edited package that the test imports from outside the commit, if any."""
    packages = own_packages(named)
    edited = {
        name
        for name, places in packages.items()
        if any(file.is_relative_to(place) for place in places for file in changed)
    }
    if not edited:
        return ""
    for start in dict.fromkeys(_starts(named)):
        modules, files = _followed(start, packages)
        # A measure is meant to be the same on both sides, so only the code that it uses counts.
        if start.is_measure and files.isdisjoint(changed):
            continue
        names = sorted(edited & {module.partition(".")[0] for module in modules})
        for name, place in _resolved(start, names, named.workspace).items():
            if start.is_measure and not place.is_relative_to(named.test.folder):
                return (
                    f"the test's own measure imports {name}, which this change edits, from one "
                    "place. Compute that number in the command, or copy the code into the measure."
                )
            if not start.is_measure and not _is_the_commits(place, named.workspace):
                folder = "{source}" / packages[name][0].parent.relative_to(named.root)
                return (
                    f"the test imports {name} from {place}, and not from the commit. Put "
                    f"`install: [.]` into test.yml, or `PYTHONPATH={folder}` before the command."
                )
    return ""


def other_version(named: NamedFiles) -> str | None:
    """Describe a package that the test imports from an installation with other code, if any."""
    packages, workspace = own_packages(named), named.workspace
    for start in dict.fromkeys(_starts(named)):
        modules, _ = _followed(start, packages)
        names = sorted(packages.keys() & {module.partition(".")[0] for module in modules})
        for name, place in _resolved(start, [] if start.is_measure else names, workspace).items():
            is_own = _is_the_commits(place, workspace)
            if not (is_own or any(_has_same_code(own, place) for own in packages[name])):
                return (
                    f"the test imports {name} from {place}, whose code is not the code under test. "
                    "Put `install: [.]` into test.yml."
                )
    return None


def _has_same_code(own: Path, installed: Path) -> bool:
    files = [own] if own.is_file() else own.rglob("*.py")
    # Installing writes the version into the package, and may leave modules out.
    pairs = ((f, installed / f.relative_to(own)) for f in files if "version" not in f.name)
    return all(filecmp.cmp(file, copy, shallow=False) for file, copy in pairs if copy.is_file())


def own_packages(named: NamedFiles) -> dict[str, list[Path]]:
    """The repository's top-level packages and modules, by name."""
    found: dict[str, dict[Path, None]] = defaultdict(dict)
    packages = {file.parent for file in named.files if file.name == "__init__.py"} - {named.root}
    for file in named.files:
        path = file.relative_to(named.root)
        if file.suffix != ".py" or file.is_relative_to(named.test.folder):
            continue
        top = next((each for each in reversed(file.parents) if each in packages), None)
        if path.parts[0] == "src" and path.parts[2:] and not top:  # a namespace package
            top = named.root.joinpath(*path.parts[:2])
        if top and _NOT_THE_LIBRARY.isdisjoint(top.relative_to(named.root).parts):
            found[top.name][top] = None
        elif "/".join(path.parts[:-1]) in _CODE_FOLDERS:
            found[file.stem][file] = None
    return {n: list(places) for n, places in found.items() if n not in sys.stdlib_module_names}


def _starts(named: NamedFiles) -> Iterator[_Start]:
    test = named.test
    own = (m.measure.name for m in test.metrics.values() if m.measure and m.custom_keys is not None)
    for file in (test.folder / each.rpartition(":")[0] for each in own):
        if not _CHOOSES_ITSELF.search(text_of(file)):
            yield _Start(sys.executable, (file.parent,), _imports(file), is_measure=True)
    for file in (script.path for script in test.scripts):
        if not _CHOOSES_ITSELF.search(text_of(file)):
            yield _Start(named.workspace.prepared.python, (file.parent,), _imports(file))
    yield from _starts_of_samples(named)


def _starts_of_samples(named: NamedFiles) -> Iterator[_Start]:
    workspace = named.workspace
    scripts = {file for file in named.scripts if python_tree(file, text_of(file))}
    numbered = {script.path for script in named.test.scripts}
    # A numbered script in Python may hold the commands that it submits.
    others = (
        text
        for file, text in named.scripts.items()
        if file not in scripts or (file in numbered and "submit" in text)
    )
    shell = "\n".join([named.command, *others])
    given = [
        each.strip("\"'")
        for to in _PYTHONPATH.findall(shell)
        for each in re.split(r"(?<!\b[A-Z]):|;", to)
    ]
    paths = [_folder(each, named) for each in given if "$PYTHONPATH" not in each]
    if _CHOOSES_ITSELF.search(shell) or None in paths:
        return
    first = tuple(filter(None, paths))
    programs = {word: _program(word, workspace) for word in named.words}
    pythons = [str(path) for word, path in programs.items() if path and _PYTHON.fullmatch(word)]
    default = (
        pythons[0] if pythons else str(_program("python3", workspace) or workspace.prepared.python)
    )
    for file in sorted(scripts - numbered):
        if not _CHOOSES_ITSELF.search(named.scripts[file]):
            yield _Start(default, (_as_built(file.parent, workspace), *first), _imports(file))
    folders = [_folder(each, named) for each in _CD.findall(shell)]
    if named.test.keys.workdir == "source":
        folders.append(workspace.prepared.root)
    if None not in folders:  # `python -m` and `python -c` look in the current folder first
        inline = frozenset(_IMPORT.findall(shell) if pythons else ())
        yield _Start(default, (*filter(None, folders), *first), inline)
    for word, path in programs.items():
        if path and not named.path_of(word) and (python := _interpreter(path, workspace)):
            yield _Start(python, (path.resolve().parent, *first), _imports(path))


def _folder(word: str, named: NamedFiles) -> Path | None:
    """The folder that a word names. None if only the shell can expand it."""
    if path := named.path_of(word):
        return _as_built(path, named.workspace)
    return Path(word) if is_full_path(word) and "$" not in word else None


def _as_built(path: Path, workspace: Workspace) -> Path:
    root = workspace.run.source.root
    return workspace.prepared.root / path.relative_to(root) if path.is_relative_to(root) else path


def _program(word: str, workspace: Workspace) -> Path | None:
    for name, value in workspace.values.items():
        word = word.replace(f"{{{name}}}", value)
    is_relative = "/" in word and not is_full_path(word)
    if is_relative or "\0" in word:
        return None
    if workspace.environment.container and _PYTHON.fullmatch(word):
        found = workspace.variables.launcher.which(word, workspace.env)
    else:
        found = shutil.which(word, path=workspace.env["PATH"])
    return Path(found) if found else None


def _interpreter(program: Path, workspace: Workspace) -> str | None:
    """The Python that runs a console script. For a long path, pip puts it in the second line."""
    start = launched_script(program) or start_of(program).decode(errors="surrogateescape")
    match = re.match(
        r"""#!(?:/bin/sh\n'''exec' |\S*/env\s+)?"?(.*?python[\d.]*(?:exe)?)["\s]""", start
    )
    return str(found) if match and (found := _program(match[1], workspace)) else None


def _imports(file: Path, package: str = "") -> frozenset[str]:
    """`package` is the one that relative imports start from."""
    text = launched_script(file) or text_of(file)
    tree, found = python_tree(file, text) or ast.Module([], []), set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            found |= {each.name for each in node.names}
        elif isinstance(node, ast.ImportFrom):
            above = package.rsplit(".", node.level - 1)[0] if node.level else ""
            module = ".".join(filter(None, [above, node.module]))
            found |= {f"{module}.{each.name}" for each in node.names}
    return frozenset(found)


def _followed(start: _Start, packages: Mapping[str, list[Path]]) -> tuple[set[str], set[Path]]:
    """The modules that are imported, directly or through the repository's, and those files."""
    modules: set[str] = set()
    files, waiting = set(), list(start.modules)
    while waiting:
        if not (module := waiting.pop()) or module in modules:
            continue
        modules.add(module)
        parent, top = module.rpartition(".")[0], module.partition(".")[0]
        waiting.append(parent)
        for folder in (*start.first, *(place.parent for place in packages.get(top, ()))):
            path = folder / module.replace(".", "/")
            for file, package in ((path / "__init__.py", module), (Path(f"{path}.py"), parent)):
                if os.path.isfile(file):  # noqa: PTH113 (a name of any length)
                    files.add(file)
                    waiting += _imports(file, package)
    return modules, files


def _resolved(start: _Start, names: list[str], workspace: Workspace) -> dict[str, Path]:
    if not names:
        return {}
    ask = [start.python, "-c", _PROBE, json.dumps([list(map(str, start.first)), names])]
    with suppress(OSError, ValueError, IndexError, TypeError, subprocess.TimeoutExpired):
        cwd = workspace.prepared.root if workspace.test.keys.workdir == "source" else "/"
        ran = workspace.variables.launcher.capture(ask, workspace.env, cwd, _SECONDS_TO_ANSWER)
        return {name: Path(at) for name, at in json.loads(ran.stdout.splitlines()[-1]).items()}
    return {}


def _is_the_commits(place: Path, workspace: Workspace) -> bool:
    """Whether the module is in the commit's files, or pip installed it from those."""
    run, environment = workspace.run, Path(workspace.prepared.python).parent.parent
    own = [run.source.root, workspace.prepared.root, workspace.work]
    if environment.is_relative_to(run.cache.state):
        own.append(environment / "source")
        for note in place.parent.glob("*.dist-info/direct_url.json"):
            listed = f"\n{place.name}" in f"\n{text_of(note.with_name('RECORD'))}"
            if listed and f"{environment.name}/source" in text_of(note):
                return True
    return any(place.resolve().is_relative_to(folder.resolve()) for folder in own)
