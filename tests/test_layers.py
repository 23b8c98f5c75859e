"""The rules of docs/architecture.md that import-linter cannot state."""

import ast
import sys
from collections import Counter
from pathlib import Path

import pytest

import benchwarden
from benchwarden.execution.cluster.job_files import worker_files
from tests.support.tools import ROOT

PACKAGE = Path(benchwarden.__file__).parent
WORKER = {file.relative_to(PACKAGE).as_posix() for file in worker_files()} - {"__init__.py"}
WITHOUT_IO = {
    *("ast", "collections", "contextlib", "dataclasses", "decimal", "enum", "fractions"),
    *("functools", "inspect", "itertools", "math", "numbers", "numpy", "operator", "re"),
    *("statistics", "traceback", "typing", "warnings", "weakref"),
}


def nodes(file):
    return list(ast.walk(ast.parse(file.read_bytes())))


def imports(file):
    found = nodes(file)
    named = {each.name for node in found if isinstance(node, ast.Import) for each in node.names}
    return named | {node.module for node in found if isinstance(node, ast.ImportFrom)}


def beyond(allowed, modules):
    return sorted(name for name in modules if name.partition(".")[0] not in allowed)


def test_science_does_no_io():
    files = list(PACKAGE.glob("science/**/*.py"))
    names = {node.id for file in files for node in nodes(file) if isinstance(node, ast.Name)}

    assert "np" in names
    assert names & {"open", "print", "input"} == set()
    assert beyond({*WITHOUT_IO, "benchwarden"}, set().union(*map(imports, files))) == []


@pytest.mark.parametrize(
    ("names", "oldest"),
    [(["script.py"], (3, 8)), (WORKER, (3, 9))],
    ids=["scripts", "the worker"],
)
def test_what_runs_in_other_pythons_uses_only_the_standard_library(names, oldest):
    own = {f"benchwarden.{name.removesuffix('.py').replace('/', '.')}" for name in names}
    for name in names:
        assert beyond(sys.stdlib_module_names, imports(PACKAGE / name) - own) == [], name
        ast.parse((PACKAGE / name).read_bytes(), name, feature_version=oldest)


def test_a_commits_processes_have_no_way_around_the_launcher():
    """The launcher of a test's variables has its sandbox. These files start none of its code."""
    starters = {"Launcher", "ProcessTree", "Popen", "system", "popen", "posix_spawnp", "execvp"}

    def starts_processes(file):
        called = (ast.unparse(node.func) for node in nodes(file) if isinstance(node, ast.Call))
        return any(
            name.startswith(("subprocess.run", "subprocess.P", "subprocess.check"))
            or name.removeprefix("os.") in starters
            for name in called
        )

    files = (*PACKAGE.glob("pipeline/**/*.py"), *PACKAGE.glob("execution/**/*.py"))
    found = {file.relative_to(PACKAGE).as_posix() for file in files if starts_processes(file)}
    own_programs = {"execution/git.py", "execution/local/pool.py", "execution/cluster/commands.py"}

    assert {name for name in found if name not in WORKER} == own_programs


def test_no_two_classes_share_a_name():
    """The modules for Windows are left out, since they define the names of those for POSIX."""
    files = [*PACKAGE.rglob("*.py"), *ROOT.glob("app/**/*.py")]
    bodies = (ast.parse(f.read_bytes()).body for f in files if not f.name.startswith("windows"))
    names = Counter(n.name for body in bodies for n in body if isinstance(n, ast.ClassDef))

    assert [name for name, count in names.items() if count > 1 and name[0] != "_"] == []
