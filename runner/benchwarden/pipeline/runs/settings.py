"""The options of a run, the context that its tests share, and how it reports its progress."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import Protocol

from benchwarden.definitions.data_set import DataSet
from benchwarden.definitions.definition import Definition
from benchwarden.definitions.environment import is_container
from benchwarden.definitions.project import Platform, Project
from benchwarden.execution.array_tables.client import RemoteArrays
from benchwarden.execution.backend import Backend
from benchwarden.execution.cache import Cache
from benchwarden.execution.source import Snapshot, Source
from benchwarden.execution.worker.processes import usable_cpus
from benchwarden.execution.worker.sandbox import Sandbox
from benchwarden.execution.worker.variables import Variables
from benchwarden.pipeline.runs.folder import RunFolder
from benchwarden.result.fingerprint import Fingerprint
from benchwarden.result.model import Result, RunInfo, SampleCounts
from benchwarden.result.next_steps import Workflow


class Purpose(StrEnum):
    """What a run is for, if not for a verdict on its head. The values are stored in run.json."""

    CALIBRATION = "calibration"
    BISECTION = "bisecting"


@dataclass(frozen=True)
class RunSettings:
    out: Path
    state: Path | None = None
    id: str | None = None
    seeds_from: str | None = None
    """The text that seeds are derived from, if not the run's id."""
    retries_crashes: bool = True
    """If false, resuming a run that has ended is a new attempt only after a platform error."""
    jobs: int = field(default_factory=usable_cpus)
    debug: bool = False
    samples: int | None = None
    """It overrides each test's `samples`."""
    targets: Sequence[str] = ()
    """The patterns of the only targets to run, if not all."""
    excluded: Sequence[str] = ()
    """The patterns of tests to leave out."""
    seed: int | None = None
    """The seed of the only sample that a replay runs."""
    revision: str | None = None
    patch: bytes = b""
    """The edits to apply to the revision."""
    platform: str | None = None
    executor: str | None = None
    max_wait: float | None = None
    untrusted: bool = False
    sandbox: bool = False
    """Whether to use a sandbox whatever the platform says."""
    data: dict[str, Path] = field(default_factory=dict)
    base: str | None = None
    full: bool = False
    """Whether a comparison must neither stop early nor reuse samples."""
    workflow: Workflow | None = None
    low_priority: bool = False
    """Whether cluster jobs give way to the user's other jobs."""
    purpose: Purpose | None = None
    commit_range: str | None = None
    """The ends of a bisection, as `GOOD..BAD`."""
    rewrites: list[Path] = field(default_factory=list)
    """The project's files that the run overwrites, which do not count as code."""
    recorded_packages: dict[str, str] = field(default_factory=dict)
    """The versions that a replay installs."""
    recorded_image: str = ""
    """The digest of the image that a replay runs in, if this machine still has it."""


@dataclass
class TreeState:
    """What the tests of one leg have done to the code that they share."""

    last_build: str | None = None
    """The key of the working tree's last build."""
    changed_files: dict[Path, set[str]] = field(default_factory=dict)
    """The files that samples have changed, keyed by the project's root."""


@dataclass(frozen=True)
class RunContext:
    settings: RunSettings
    info: RunInfo
    project: Project
    """Where the tests were read from."""
    checkout: Path
    """The user's own copy of the project, which has the git history."""
    source: Source
    patch: bytes
    """The edits that are not committed."""
    inputs: dict[str, dict[str, str]]
    """The checksums of each test's files."""
    uncommitted: dict[str, set[str]]
    """The names of each test's files that differ from the commit."""
    untracked: dict[str, str]
    """The checksums of the working tree's code that is not in git, by its path from the root."""
    platform: Platform
    data: dict[str, Path]
    """Where this machine has each data set. A path may hold `{version}`."""
    cache: Cache
    folder: RunFolder
    backend: Backend
    noisy_tests: int
    """The number of tests that share the run's false-alarm rate."""
    accepted_runs: list[str]
    """The runs that any of its tests accepts. The other tests can reuse their samples too."""
    sandbox: Sandbox | None
    arrays: RemoteArrays
    """It reads the tables that samples and scripts write as files of arrays."""
    fingerprints: dict[str, Fingerprint] = field(default_factory=dict)
    """Each test's fingerprint at the start of the leg. It is empty for another commit."""
    trees: TreeState = field(default_factory=TreeState)

    def path_of(self, name: str, data: DataSet) -> Path | None:
        given = self.data.get(name)
        return given and Path(str(given).replace("{version}", data.version))

    def data_in_place(self, test: Definition) -> dict[str, Path]:
        """The data that is used where it is. A file with a `url` is checked and cached instead."""
        return {
            name: path
            for name, data in test.keys.data.items()
            if (path := self.path_of(name, data)) and not (data.url and path.is_file())
        }

    def downloads(self, test: Definition) -> dict[str, DataSet]:
        paths = self.data_in_place(test)
        return {n: data for n, data in test.keys.data.items() if data.url and n not in paths}

    def variables(self, test: Definition) -> Variables:
        """In a sandbox, they show the test's code and data."""
        name, trusted = self.settings.platform, self.info.trusted
        variables = sample_variables(test, self.project, name, trusted, self.sandbox)
        # A test may come from another copy of the code, whose files it can name.
        entry = self.sandbox and self.cache.entry_of(test.folder)
        code = [entry.path if entry else test.folder, *visible_code(self.source, self.project)]
        return variables.allowing([*code, *self.data_in_place(test).values()])


def visible_code(source: Source, project: Project) -> list[Path]:
    """Samples run from a snapshot. Of a working tree, with its .git, only the tests are shown."""
    return [source.tree if isinstance(source, Snapshot) else project.tests_folder]


def sample_variables(
    test: Definition, project: Project, name: str | None, trusted: bool, sandbox: Sandbox | None
) -> Variables:
    platform = project.platform(name)
    # A platform may come from a settings file outside the repository.
    private = platform.env.keys() - project.settings.env.keys() - test.keys.env.keys()
    wanted = platform.env | test.keys.env
    vetted = wanted if trusted or not sandbox else project.trusted_platform(name).env
    # A stranger must not choose which of this machine's variables are passed on.
    withheld = [n for n, to in wanted.items() if to is None and vetted.get(n, "") is not None]
    wanted = {n: to for n, to in wanted.items() if n not in withheld}
    allowed = Variables.allowed(wanted, platform.setup, trusted, sorted(private))
    if sandbox:
        lacking = (os.environ.keys() & withheld).difference(allowed.usual, allowed.downloads())
        sandbox = replace(sandbox, withheld=tuple(sorted(lacking)))
        has_image = bool(test.keys.model and test.keys.model.source == "dockerhub")
        has_image |= is_container(test.keys.environment)
        sandbox = replace(sandbox, holds_containers=has_image)
        allowed = allowed.in_sandbox(sandbox, (n for n in vetted if vetted[n] == wanted.get(n)))
    # A model's sample downloads and installs the model, so it needs the download variables.
    if test.keys.model:
        return replace(allowed, usual=allowed.downloads() | allowed.usual)
    return allowed


class Progress(Protocol):
    def step(self, test: str, doing: str) -> None:
        """Report the start of a step other than sampling, such as a build."""

    def advance(self, test: str, doing: str, done: int, total: int) -> None:
        """Report how far a step is. It is called often, and a total of 0 is unknown."""

    def note(self, text: str) -> None:
        """Report on the whole run, such as a problem with the scheduler."""

    def samples(self, test: str, counts: SampleCounts) -> None:
        """Report the counts. It is called often while samples run."""

    def finished(self, result: Result) -> None: ...
