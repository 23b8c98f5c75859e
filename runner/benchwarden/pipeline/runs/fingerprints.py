"""Takes a test's fingerprint on one commit.

The fingerprint identifies a run, keys stored bases, builds and environments, and is what `replay`
compares. Its values are checksums, unless they are public anyway.
"""

import hashlib
import os
import platform
import re
import shlex
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path

from benchwarden.definitions.command import as_text
from benchwarden.definitions.definition import Definition
from benchwarden.definitions.file_names import ACCEPTED_FILE, is_cutoffs
from benchwarden.errors import PlatformError
from benchwarden.execution.environments.packages import python_packages
from benchwarden.execution.programs import is_python, programs_in
from benchwarden.execution.source import WorkingTree, checksum, digest
from benchwarden.execution.worker.code_files import is_code
from benchwarden.execution.worker.secrets import Secrets, may_name_a_secret
from benchwarden.execution.worker.variables import shaping_variables
from benchwarden.pipeline.runs.settings import RunContext
from benchwarden.result.capture import setup_checksum
from benchwarden.result.fingerprint import (
    CHECKSUM,
    DATA_FILE,
    PACKAGE,
    UNCOMMITTED,
    Fingerprint,
    Part,
)

COMMIT, EDITS, SETUP = "the commit", "the code that is not committed", "the platform's setup"
VARIABLE = "the variable "
SECRET = "a secret"

_NAMED_FILE = re.compile(r"""\{(source|test)\}["']?/([\w./+-]+)""")
_COMPILERS = "cc c++ gcc clang gfortran mpicc nvcc rustc"
_SYSTEM_FOLDERS = ("/bin", "/sbin", "/lib", "/usr/bin", "/usr/sbin", "/usr/lib", "/usr/lib64")
_RUNNER_FOLDERS = ("RUNNER_TOOL_CACHE", "RUNNER_TEMP")
_MOST_DATA_FILES = 10_000
_LARGEST_READ, _MOST_BYTES_READ = 32_000_000, 256_000_000


def take_fingerprint(test: Definition, run: RunContext) -> Fingerprint:
    """`test` is the definition as it lies in `run.source`."""
    return _FingerprintReader(test, run).fingerprint()


def untracked_files(tree: WorkingTree, tests: Iterable[Definition]) -> dict[str, str]:
    """The checksums of code that is not in git, and of ignored files that a command names."""
    files = {tree.top / name for name in tree.untracked_code} | set(tree.hidden_edits)
    for test in (test for test in tests if not test.builds):
        places = {"source": tree.root, "test": test.folder}
        named = (places[top] / name for top, name in _NAMED_FILE.findall(test.commands))
        inside = (file for file in named if file.resolve().is_relative_to(tree.top))
        files |= {f for f in inside if f.is_file() and _name_from(tree.top, f) not in tree.in_git}
    return {_name_from(tree.root, f): stamp for f, stamp in _stamps(sorted(files)).items()}


def _name_from(folder: Path, file: Path) -> str:
    """A replay's test lies in the state folder, which may be on another drive."""
    return Path(os.path.relpath(file, folder) if file.drive == folder.drive else file).as_posix()


def published(fingerprint: Fingerprint) -> Fingerprint:
    """A copy that is safe to publish: no private file names, and no checksum of a secret.

    Packages are left out, since the result lists them itself.
    """
    parts: dict[Part, dict[str, str]] = {}
    for part, items in fingerprint.parts.items():
        groups: dict[str, dict[str, str]] = {}
        public = parts[part] = {}
        for name, value in items.items():
            if name.startswith(UNCOMMITTED):
                groups.setdefault("the content of uncommitted files", {})[name] = value
            elif name.startswith(DATA_FILE):
                data = name.removeprefix(DATA_FILE).partition("/")[0]
                groups.setdefault(f"the content of the data {data}", {})[name] = value
            elif name.startswith(VARIABLE) and may_name_a_secret(name.removeprefix(VARIABLE)):
                public[name] = SECRET
            elif not name.startswith(PACKAGE):
                public[name] = value
        public |= {name: checksum_of(files) for name, files in groups.items()}
    return Fingerprint(parts=parts)


def checksum_of(value: object) -> str:
    return CHECKSUM + digest(value)[:24]


def key_of(fingerprint: Fingerprint, *parts: Part) -> str:
    """The key of a cache that depends on these parts."""
    return digest([fingerprint.parts.get(part) for part in parts])[:24]


def file_items(test: str, files: Mapping[str, str]) -> dict[str, str]:
    """The items for the files of a test directory, given their checksums."""
    return {f"the file {test}/{name}": CHECKSUM + sha[:24] for name, sha in files.items()}


def build_items(build: object, install: object, python: object) -> dict[str, str]:
    keys = {"build": build, "install": install, "python": python}
    return {f"the key `{key}`": checksum_of(value or None) for key, value in keys.items()}


def code_items(commit: str | None, changes: str | None) -> dict[str, str]:
    return {COMMIT: (commit or "none")[:12], EDITS: CHECKSUM + (changes or "")[:24]}


class _FingerprintReader:
    def __init__(self, test: Definition, run: RunContext):
        self._test, self._run, self._variables = test, run, run.variables(test)
        self._incidental: list[str] = []
        # Each GitHub runner has its own, and the legs of a run may go to different runners.
        self._runner_folders = {n: os.environ[n] for n in _RUNNER_FOLDERS if os.environ.get(n)}
        if run.settings.workflow:
            self._runner_folders["benchwarden"] = sys.prefix

    def fingerprint(self) -> Fingerprint:
        test, run = self._test, self._run
        files = run.inputs[test.name]
        under_test = {name: sha for name, sha in files.items() if test.is_under_test(name)}
        rules = {n: s for n, s in files.items() if is_cutoffs(n) or n.lower() == ACCEPTED_FILE}
        rules |= {name: sha for name, sha in files.items() if test.is_reference(name)}
        parts: dict[Part, dict[str, str]] = {
            "code": code_items(run.source.commit, run.source.changes)
            | file_items(test.name, under_test)
            | self._uncommitted(files),
            "definition": self._definition(files),
            "cutoffs": file_items(test.name, rules),
            "platform": self._platform(),
            "data": self._data(),
        }
        # A setup that fails is reported when the test is prepared.
        with suppress(PlatformError):
            env = self._variables.resolve()
            parts["build"] = self._build(env)
            parts["programs"] = self._programs(self._sample_commands(), env)
            parts["variables"] = self._variable_items(env)
        return Fingerprint(parts=parts, incidental=self._incidental)

    def _uncommitted(self, own: Mapping[str, str]) -> dict[str, str]:
        """The items for untracked code. The test's `own` files are listed separately."""
        root, folder = self._run.source.root, self._test.folder
        listed = {_name_from(root, folder / name) for name in own}
        untracked = self._run.untracked.items()
        return {UNCOMMITTED + name: stamp for name, stamp in untracked if name not in listed}

    def _definition(self, files: Mapping[str, str]) -> dict[str, str]:
        test = self._test
        shaping = {n: s for n, s in files.items() if test.shapes_samples(n)}
        return file_items(test.name, shaping) | {
            "the test's name": test.name,
            "the number of samples": str(test.keys.samples),
            # A table of them may lie outside the test directory.
            "the list of targets and variants": checksum_of([test.targets, test.variants]),
        }

    def _platform(self) -> dict[str, str]:
        where = self._run.platform
        self._incidental += ["the kind of machine", "the queue"]
        return {
            "the platform": self._run.settings.platform or "none",
            "the executor": where.executor,
            "the queue": checksum_of(where.queue),
            "the launcher": checksum_of(where.launcher),
            SETUP: CHECKSUM
            + (setup_checksum(self._variables.secrets({}).mask(where.setup or "")) or ""),
            "the kind of machine": f"{platform.system()} {platform.machine()}",
        }

    def _data(self) -> dict[str, str]:
        downloads = self._run.downloads(self._test).items()
        items = {f"the download {name}": checksum_of(each.content) for name, each in downloads}
        for name, place in self._run.data_in_place(self._test).items():
            items[f"the data {name}"] = self._test.keys.data[name].version or "without a version"
            items[f"the path of the data {name}"] = checksum_of(self._portable(str(place)))
            files = list(islice(_files_in(place), _MOST_DATA_FILES + 1))
            # Listing a whole database would take minutes, so its version has to stand for it.
            for file, stamp in _stamps(files if len(files) <= _MOST_DATA_FILES else []).items():
                item = DATA_FILE + (name / file.relative_to(place)).as_posix()
                items[item] = stamp
                if not is_code(file.name):
                    self._incidental.append(item)
        return items

    def _build(self, env: Mapping[str, str]) -> dict[str, str]:
        keys = self._test.keys
        compiles = keys.build or self._test.installs
        tools = self._programs([keys.build or "", _COMPILERS] if compiles else [], env)
        items = build_items(keys.build, keys.install, keys.python) | tools
        if self._test.names_environment:
            items["the key `environment`"] = checksum_of(str(keys.environment))
        return items

    def _sample_commands(self) -> Iterator[str]:
        test = self._test
        yield test.commands
        yield from ("{python}" for script in test.scripts if script.path.suffix == ".py")
        # A variant may name the program.
        yield from (as_text(value) for each in test.variants.values() for value in each.values())

    def _programs(self, commands: Iterable[str], env: Mapping[str, str]) -> dict[str, str]:
        """The programs outside the repository that the commands name, and Python's packages."""
        test, items = self._test, {}
        has_own_python = test.has_own_python
        python = shlex.quote(Path(sys.executable).as_posix())
        text = " ".join(commands).replace("{python}", "" if has_own_python else python)
        incidental_folders = (*_SYSTEM_FOLDERS, *self._runner_folders.values())
        for word, path in programs_in(text, env).items():
            name = f"the program {Path(word).name}"
            if is_python(path.name) and has_own_python:
                continue
            found = {name: (_stamps([path]).get(path, ""), path.resolve())}
            packages = (
                python_packages(str(path), env, self._variables.launcher)
                if is_python(path.name)
                else {}
            )
            for package, (version, folder, _) in packages.items():
                found[PACKAGE + package] = version, folder
            for each, (value, place) in found.items():
                items[each] = value
                if any(map(place.is_relative_to, incidental_folders)):
                    self._incidental.append(each)
        return items

    def _variable_items(self, env: Mapping[str, str]) -> dict[str, str]:
        """Tokens are masked first, since they may change with every leg and affect no sample."""
        chosen = shaping_variables(env) | self._variables.own
        values = {n: self._portable(Secrets({n: to}).mask(to)) for n, to in chosen.items()}
        private = self._variables.private
        return {
            VARIABLE + name: _slow_checksum(name, to) if name in private else checksum_of(to)
            for name, to in values.items()
        }

    def _portable(self, text: str) -> str:
        for name, folder in {**self._runner_folders, "checkout": str(self._run.checkout)}.items():
            text = text.replace(folder, f"{{{name}}}")
        return text


@cache
def _slow_checksum(name: str, value: str) -> str:
    """A slow hash for a private value, so that guessing the value takes long."""
    hashed = hashlib.pbkdf2_hmac("sha256", os.fsencode(value), name.encode(), 10**5)
    return CHECKSUM + hashed.hex()[:8]


def _files_in(place: Path) -> Iterator[Path]:
    if place.is_file():
        yield place
    seen = set()
    for folder, inner, names in os.walk(place, followlinks=True):
        if (real := os.path.realpath(folder)) in seen:  # links may form a cycle
            inner.clear()
            continue
        seen.add(real)
        # Hidden files are skipped, since programs keep their locks and caches in them.
        inner[:] = sorted(name for name in inner if not name.startswith((".", "__pycache__")))
        yield from (Path(folder, name) for name in names if not name.startswith("."))


def _stamps(files: Iterable[Path]) -> dict[Path, str]:
    """A file's checksum, or its size and time where reading would take too long."""
    found = {}
    for file in files:
        with suppress(OSError):
            found[file] = file.stat()
    small = sum(each.st_size for each in found.values() if each.st_size <= _LARGEST_READ)
    largest = _LARGEST_READ if small <= _MOST_BYTES_READ else -1
    stamps = {}
    for file, each in found.items():
        stamps[file] = checksum_of([each.st_size, each.st_mtime_ns])
        if each.st_size <= largest and file.is_file():
            with suppress(OSError):
                stamps[file] = CHECKSUM + checksum(file)[:24]
    return stamps
